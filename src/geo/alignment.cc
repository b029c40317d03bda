#include "geo/alignment.h"

#include <fmt/format.h>

#include <cmath>

#include "geo/coordinates.h"

namespace fcnseg {
namespace {

// Up to here, each mask pixel's center is in its image pixel. The excess allows for rounding.
constexpr double kMaxPixelOffset = 0.501;

// Tools give a raster that is on no map a transform in pixels, with or without a CRS.
bool HasPixelCoordinates(const Georeference& georeference) {
  const auto& t = georeference.transform;
  return t && std::abs((*t)[0]) <= 0.5 && (*t)[1] == 1 && std::abs((*t)[5]) == 1 &&
         ((*t)[3] == 0 || georeference.crs.empty());
}

std::string GetCrsName(const Georeference& georeference) {
  return georeference.crs_code.empty() ? "a custom one" : georeference.crs_code;
}

}  // namespace

std::optional<std::string> FindMisalignment(const Georeference& image, const Georeference& mask,
                                            Size size) {
  if (image == mask || HasPixelCoordinates(image) || HasPixelCoordinates(mask)) return std::nullopt;
  const PixelTransformer image_to_map(image);
  const PixelTransformer mask_to_map(mask);
  if (!image_to_map.is_valid() || !mask_to_map.is_valid()) return std::nullopt;
  std::optional<CrsTransformer> reprojection;
  std::string crs_note;
  if (!image.crs.empty() && !mask.crs.empty() && image.crs != mask.crs) {
    if (!reprojection.emplace(mask.crs, image.crs).is_valid()) reprojection.reset();
    crs_note =
        fmt::format("; its CRS is {}, and the image's is {}", GetCrsName(mask), GetCrsName(image));
  }
  for (const auto& [u, v] : {std::pair(0.0, 0.0), {1, 0}, {0, 1}, {1, 1}, {0.5, 0.5}}) {
    const double column = u * size.width;
    const double row = v * size.height;
    MapPoint actual = mask_to_map.Apply(column, row);
    if (reprojection) actual = reprojection->Apply(actual);
    // Solves for the offset in the basis of the image's pixel at this point.
    const MapPoint origin = image_to_map.Apply(column, row);
    const MapPoint right = image_to_map.Apply(column + 1, row);
    const MapPoint below = image_to_map.Apply(column, row + 1);
    const double pixel_area = ComputeSignedArea(origin, right, below);
    const double column_offset = ComputeSignedArea(origin, actual, below) / pixel_area;
    const double row_offset = ComputeSignedArea(origin, right, actual) / pixel_area;
    if (std::abs(column_offset) <= kMaxPixelOffset && std::abs(row_offset) <= kMaxPixelOffset) {
      continue;
    }
    // Adding 0 turns -0 into 0.
    const auto round = [](double offset) { return std::round(offset * 100) / 100 + 0.0; };
    return fmt::format("its pixel ({}, {}) is offset by {} columns and {} rows{}", column, row,
                       round(column_offset), round(row_offset), crs_note);
  }
  return std::nullopt;
}

}  // namespace fcnseg
