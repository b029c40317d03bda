#include "geo/antimeridian.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fcnseg/error.h"
#include "geo/gdal_api.h"

namespace fcnseg {
namespace {

constexpr double kFullTurn = 360;

// Makes the longitudes continuous, which may take them beyond 180 degrees.
void UnwrapRing(MapRing& ring) {
  for (std::size_t i = 1; i < ring.size(); ++i) {
    ring[i].x -= kFullTurn * std::round((ring[i].x - ring[i - 1].x) / kFullTurn);
  }
  const MapPoint first = ring.front();
  const MapPoint last = ring.back();
  if (std::abs(first.x - last.x) < kFullTurn / 2) return;
  const double pole = std::copysign(90, first.y);
  ring.insert(ring.end(), {{last.x, pole}, {first.x, pole}, first});
}

std::shared_ptr<void> ToGeometry(const MapRing& ring, double longitude_shift) {
  const GdalApi& gdal = GetGdal();
  void* const line = gdal.OGR_G_CreateGeometry(wkbLinearRing);
  for (const MapPoint point : ring)
    gdal.OGR_G_AddPoint_2D(line, point.x + longitude_shift, point.y);
  auto polygon = MakeOwner(gdal.OGR_G_CreateGeometry(wkbPolygon), gdal.OGR_G_DestroyGeometry);
  gdal.OGR_G_AddGeometryDirectly(polygon.get(), line);
  return polygon;
}

std::shared_ptr<void> OwnResult(void* geometry) {
  const GdalApi& gdal = GetGdal();
  if (geometry != nullptr) return MakeOwner(geometry, gdal.OGR_G_DestroyGeometry);
  throw Error({.cause = fmt::format("has a polygon that cannot be cut at the antimeridian ({})",
                                    gdal.CPLGetLastErrorMsg()),
               .remedy = "Leave out --wgs84 to keep the map's own coordinates."});
}

// The whole turns, first and last, in whose range of longitudes the ring lies.
std::pair<int, int> FindTurns(const MapRing& ring) {
  constexpr double kEpsilon = 1e-9;
  const auto [west, east] = std::ranges::minmax(ring, {}, &MapPoint::x);
  return {static_cast<int>(std::round(west.x / kFullTurn + kEpsilon)),
          static_cast<int>(std::round(east.x / kFullTurn - kEpsilon))};
}

// The area inside `ring`, with each part moved to the longitudes from -180 to 180.
std::shared_ptr<void> WrapRing(const MapRing& ring) {
  const GdalApi& gdal = GetGdal();
  const auto world = ToGeometry({{-180, -91}, {180, -91}, {180, 91}, {-180, 91}, {-180, -91}}, 0);
  auto area = OwnResult(gdal.OGR_G_CreateGeometry(wkbPolygon));
  const auto [first_turn, last_turn] = FindTurns(ring);
  for (int turn = first_turn; turn <= last_turn; ++turn) {
    const auto part =
        OwnResult(gdal.OGR_G_Intersection(ToGeometry(ring, -kFullTurn * turn).get(), world.get()));
    area = OwnResult(gdal.OGR_G_Union(area.get(), part.get()));
  }
  return area;
}

// Leaves out the lines and points of an intersection.
void AppendPolygons(void* geometry, std::vector<MapPolygon>& polygons) {
  const GdalApi& gdal = GetGdal();
  const bool is_polygon = gdal.OGR_G_GetGeometryType(geometry) == wkbPolygon;
  for (int i = 0; i < gdal.OGR_G_GetGeometryCount(geometry); ++i) {
    void* const member = gdal.OGR_G_GetGeometryRef(geometry, i);
    if (!is_polygon) {
      AppendPolygons(member, polygons);
      continue;
    }
    if (i == 0) polygons.emplace_back();
    MapRing& ring = polygons.back().emplace_back();
    for (int k = 0; k < gdal.OGR_G_GetPointCount(member); ++k) {
      ring.push_back({gdal.OGR_G_GetX(member, k), gdal.OGR_G_GetY(member, k)});
    }
  }
}

}  // namespace

std::vector<MapPolygon> CutAtAntimeridian(MapPolygon polygon) {
  for (MapRing& ring : polygon) UnwrapRing(ring);
  const auto is_in_range = [](const MapRing& ring) { return FindTurns(ring) == std::pair(0, 0); };
  if (std::ranges::all_of(polygon, is_in_range)) return {std::move(polygon)};
  const GdalScope scope;
  auto area = WrapRing(polygon[0]);
  for (const MapRing& hole : std::span(polygon).subspan(1)) {
    area = OwnResult(GetGdal().OGR_G_Difference(area.get(), WrapRing(hole).get()));
  }
  std::vector<MapPolygon> parts;
  AppendPolygons(area.get(), parts);
  return parts;
}

}  // namespace fcnseg
