#pragma once

#include "base/raster.h"
#include "geo/georeference.h"

namespace fcnseg {

// The area on the ellipsoid of a raster's pixels, in square meters. A map whose own areas are
// within 0.1% of that all over the raster keeps them, so that they equal a GIS's planar ones. If
// the CRS is unknown, its unit is taken for a meter.
class GroundArea {
 public:
  GroundArea(const Georeference& georeference, Size size);

  // False if the raster is not on a map.
  [[nodiscard]] bool is_known() const { return !grid_.values.empty(); }
  // Of the pixels in the columns [`begin`, `end`) of `row`.
  [[nodiscard]] double MeasureRun(int row, int begin, int end) const;

 private:
  [[nodiscard]] double Interpolate(double column, double row) const;

  Size size_;
  // One pixel's area at evenly spaced nodes, from the first pixel to the last along each axis.
  Raster<double> grid_;
};

}  // namespace fcnseg
