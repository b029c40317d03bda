#include "geo/ground_area.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "geo/coordinates.h"

namespace fcnseg {
namespace {

constexpr double kTolerance = 1e-3;

// From pixel coordinates to Cartesian ones in meters.
using ToCartesian = std::function<MapPoint(double, double)>;

// Half the cross product of the diagonals, which holds at the poles and the antimeridian too.
double MeasurePixel(const ToCartesian& to_cartesian, double column, double row) {
  const auto get_diagonal = [&](double from_column, double to_column) {
    const MapPoint from = to_cartesian(from_column, row);
    const MapPoint to = to_cartesian(to_column, row + 1);
    return MapPoint{to.x - from.x, to.y - from.y, to.z - from.z};
  };
  const MapPoint a = get_diagonal(column, column + 1);
  const MapPoint b = get_diagonal(column + 1, column);
  return std::hypot(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x) / 2;
}

double GetNodeSpacing(int pixel_count, int node_count) {
  return node_count > 1 ? (pixel_count - 1.0) / (node_count - 1) : 1;
}

Raster<double> MeasureGrid(const ToCartesian& to_cartesian, Size size, int max_node_count) {
  Raster<double> grid(
      {std::min(size.width, max_node_count), std::min(size.height, max_node_count)});
  for (int j = 0; j < grid.size.height; ++j) {
    for (int i = 0; i < grid.size.width; ++i) {
      *grid.At(i, j) = MeasurePixel(to_cartesian, i * GetNodeSpacing(size.width, grid.size.width),
                                    j * GetNodeSpacing(size.height, grid.size.height));
    }
  }
  return grid;
}

bool IsNear(const Raster<double>& grid, double expected) {
  return std::ranges::all_of(
      grid.values, [&](double area) { return std::abs(area / expected - 1) <= kTolerance; });
}

// Empty if no node lies in the projection's domain. Other nodes outside it take a neighbor's area.
Raster<double> MeasureAdaptively(const ToCartesian& to_cartesian, Size size) {
  Raster<double> grid = MeasureGrid(to_cartesian, size, 5);
  if (!IsNear(grid, grid.values[0])) grid = MeasureGrid(to_cartesian, size, 129);
  const auto first = std::ranges::find_if(grid.values, [](double x) { return std::isfinite(x); });
  if (first == grid.values.end()) return {};
  for (double previous = *first; double& area : grid.values) {
    if (!std::isfinite(area)) area = previous;
    previous = area;
  }
  return grid;
}

}  // namespace

GroundArea::GroundArea(const Georeference& georeference, Size size) : size_(size) {
  const PixelTransformer to_map(georeference);
  if (!to_map.is_valid()) return;
  if (!georeference.crs.empty()) {
    const CrsTransformer to_geocentric(georeference.crs, "");
    if (to_geocentric.is_valid()) {
      grid_ = MeasureAdaptively(
          [&](double column, double row) { return to_geocentric.Apply(to_map.Apply(column, row)); },
          size);
    }
  }
  const double unit = georeference.meters_per_unit;
  if (unit == 0) return;
  if (const auto& t = georeference.transform) {
    const double planar_area = std::abs((*t)[1] * (*t)[5] - (*t)[2] * (*t)[4]) * unit * unit;
    if (IsNear(grid_, planar_area)) grid_ = Raster<double>({1, 1}, 1, planar_area);
  } else if (!is_known()) {
    grid_ = MeasureAdaptively(
        [&](double column, double row) {
          const MapPoint point = to_map.Apply(column, row);
          return MapPoint{point.x * unit, point.y * unit};
        },
        size);
  }
}

double GroundArea::MeasureRun(int row, int begin, int end) const {
  if (grid_.values.size() == 1) return grid_.values[0] * (end - begin);
  const int step = std::max(size_.width / grid_.size.width, 1);
  double area = 0;
  for (int column = begin; column < end; column += step) {
    const int count = std::min(step, end - column);
    area += count * Interpolate(column + (count - 1) / 2.0, row);
  }
  return area;
}

double GroundArea::Interpolate(double column, double row) const {
  const auto [width, height] = grid_.size;
  const double u = column / GetNodeSpacing(size_.width, width);
  const double v = row / GetNodeSpacing(size_.height, height);
  const int i = static_cast<int>(u);
  const int j = static_cast<int>(v);
  const auto interpolate_row = [&](int y) {
    return std::lerp(*grid_.At(i, y), *grid_.At(std::min(i + 1, width - 1), y), u - i);
  };
  return std::lerp(interpolate_row(j), interpolate_row(std::min(j + 1, height - 1)), v - j);
}

}  // namespace fcnseg
