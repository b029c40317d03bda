#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "geo/georeference.h"

// Neither class is thread-safe. A point that cannot be transformed becomes non-finite.
namespace fcnseg {

inline constexpr std::string_view kWgs84Code = "EPSG:4326";

// Easting or longitude first, whatever the axis order of the CRS.
struct MapPoint {
  double x = 0;
  double y = 0;
  double z = 0;
};

// From pixel coordinates, with the image's corner at (0, 0), to map coordinates, as gdalwarp does
// by default. It is the identity, and loads no GDAL, for an empty georeference.
class PixelTransformer {
 public:
  explicit PixelTransformer(const Georeference& georeference);

  // False, and the identity, if the georeference is empty or degenerate.
  [[nodiscard]] bool is_valid() const { return is_valid_; }
  [[nodiscard]] MapPoint Apply(double column, double row) const;

 private:
  std::array<double, 6> transform_ = {0, 1, 0, 0, 0, 1};
  std::shared_ptr<void> transformer_;  // GDAL's, for control points or a camera model.
  bool is_valid_ = false;
};

// From one CRS to another through PROJ, which is never allowed to download a grid.
class CrsTransformer {
 public:
  // Both are WKT or a code such as "EPSG:4326". An empty `target` stands for the geocentric CRS of
  // the source's datum, in meters.
  CrsTransformer(const std::string& source, const std::string& target);

  // False if PROJ knows no operation, as for a local CRS.
  [[nodiscard]] bool is_valid() const { return operation_ != nullptr; }
  [[nodiscard]] MapPoint Apply(MapPoint point) const;

 private:
  std::shared_ptr<void> context_;
  std::shared_ptr<void> operation_;  // Destroyed before its context.
};

// Of the parallelogram that the steps from `origin` to `first` and to `second` span. Positive if
// `second` lies counterclockwise of `first`.
[[nodiscard]] inline double ComputeSignedArea(MapPoint origin, MapPoint first, MapPoint second) {
  return (first.x - origin.x) * (second.y - origin.y) -
         (first.y - origin.y) * (second.x - origin.x);
}

}  // namespace fcnseg
