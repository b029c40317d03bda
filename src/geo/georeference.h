#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace fcnseg {

// A ground control point.
struct ControlPoint {
  double column = 0;
  double row = 0;
  double x = 0;
  double y = 0;
  double z = 0;

  bool operator==(const ControlPoint&) const = default;
};

// Where GDAL places a raster: by the first of `transform`, `control_points` and `rpc` that is set.
struct Georeference {
  std::optional<std::array<double, 6>> transform;  // GDAL's geotransform, of pixel corners.
  std::vector<ControlPoint> control_points;
  std::vector<std::string> rpc;  // The rational polynomial camera model, as KEY=VALUE.
  std::string crs;               // As WKT. Empty if it is unknown.
  std::string crs_code;          // Such as "EPSG:32633". Empty for a custom CRS.
  double meters_per_unit = 1;    // 0 where coordinates are angles.

  [[nodiscard]] bool empty() const { return !transform && control_points.empty() && rpc.empty(); }
  bool operator==(const Georeference&) const = default;
};

}  // namespace fcnseg
