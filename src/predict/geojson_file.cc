#include "predict/geojson_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fcnseg/error.h"
#include "geo/antimeridian.h"
#include "predict/json_list.h"

namespace fcnseg {
namespace {

using Json = nlohmann::ordered_json;

[[noreturn]] void ThrowNoWgs84(const std::string& reason) {
  throw Error({.cause = "cannot be placed in WGS 84: " + reason,
               .remedy = "Assign its CRS, as with `gdal_translate -a_srs`, or leave out --wgs84."});
}

CrsTransformer CreateWgs84Transformer(const Georeference& georeference) {
  if (!PixelTransformer(georeference).is_valid()) ThrowNoWgs84("it is not georeferenced");
  if (georeference.crs.empty()) ThrowNoWgs84("it has no CRS");
  CrsTransformer transformer(georeference.crs, std::string(kWgs84Code));
  if (!transformer.is_valid()) ThrowNoWgs84("PROJ has no transformation from its CRS");
  return transformer;
}

// An OGC URN. For a custom CRS it is the WKT, which GDAL reads too.
std::string GetCrsName(const Georeference& georeference) {
  std::string code = georeference.crs_code;
  return code.empty() ? georeference.crs : "urn:ogc:def:crs:" + code.insert(code.find(':'), ":");
}

bool IsCounterclockwise(const MapRing& ring) {
  double area = 0;
  for (std::size_t i = 2; i < ring.size(); ++i) {
    area += ComputeSignedArea(ring[0], ring[i - 1], ring[i]);
  }
  return area > 0;
}

// Turns outlines in pixels into GeoJSON geometries.
class GeometryBuilder {
 public:
  GeometryBuilder(const Georeference& georeference, Size size, bool wgs84) : to_map_(georeference) {
    if (wgs84) to_wgs84_ = CreateWgs84Transformer(georeference);
    // Only an affine transform keeps a long edge straight.
    if (wgs84 || (to_map_.is_valid() && !georeference.transform)) {
      max_edge_length_ = std::clamp(size.width / 8, 1, 32);
    }
    // To a thousandth of a pixel: the noise in further digits would double the file.
    const int x = size.width / 2;
    const int y = size.height / 2;
    const MapPoint center = Transform(x, y);
    const auto get_distance = [&](MapPoint p) {
      return std::hypot(p.x - center.x, p.y - center.y);
    };
    const double pixel_size =
        std::min(get_distance(Transform(x + 1, y)), get_distance(Transform(x, y + 1)));
    if (std::isnormal(pixel_size))
      rounding_scale_ = std::pow(10, std::ceil(3 - std::log10(pixel_size)));
  }

  [[nodiscard]] bool is_on_map() const { return to_map_.is_valid(); }

  [[nodiscard]] Json Build(const Object& object) const {
    std::vector<MapPolygon> parts(1);
    for (const Ring& ring : Outline(object)) parts[0].push_back(TransformRing(ring));
    if (to_wgs84_) parts = CutAtAntimeridian(std::move(parts[0]));
    if (parts.size() == 1) return {{"type", "Polygon"}, {"coordinates", ToJson(parts[0])}};
    Json polygons = Json::array();
    for (MapPolygon& part : parts) polygons.push_back(ToJson(part));
    return {{"type", "MultiPolygon"}, {"coordinates", std::move(polygons)}};
  }

 private:
  [[nodiscard]] MapPoint Transform(int column, int row) const {
    const MapPoint point = to_map_.Apply(column, row);
    return to_wgs84_ ? to_wgs84_->Apply(point) : point;
  }

  [[nodiscard]] MapRing TransformRing(const Ring& ring) const {
    MapRing points;
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const Vertex end = ring[(i + 1) % ring.size()];
      for (auto [x, y] = ring[i]; x != end.x || y != end.y;) {
        points.push_back(Transform(x, y));
        if (!std::isfinite(points.back().x + points.back().y)) {
          throw Error({.cause = fmt::format("has an object at pixel ({}, {}), outside the domain "
                                            "of its coordinate transformation",
                                            x, y),
                       .remedy = "Check its CRS, and mark pixels beyond the map as no-data."});
        }
        x += std::clamp(end.x - x, -max_edge_length_, max_edge_length_);
        y += std::clamp(end.y - y, -max_edge_length_, max_edge_length_);
      }
    }
    points.push_back(points.front());
    return points;
  }

  // The outer ring runs counterclockwise, and holes clockwise.
  [[nodiscard]] Json ToJson(MapPolygon& polygon) const {
    const auto round = [&](double x) { return std::round(x * rounding_scale_) / rounding_scale_; };
    Json rings = Json::array();
    for (MapRing& ring : polygon) {
      if (IsCounterclockwise(ring) != rings.empty()) std::ranges::reverse(ring);
      Json& points = rings.emplace_back(Json::array());
      for (const MapPoint point : ring) points.push_back({round(point.x), round(point.y)});
    }
    return rings;
  }

  PixelTransformer to_map_;
  std::optional<CrsTransformer> to_wgs84_;
  int max_edge_length_ = std::numeric_limits<int>::max();  // In pixels.
  double rounding_scale_ = 1e9;
};

}  // namespace

void WriteGeoJson(const ObjectList& objects, bool wgs84, AtomicFile& file) {
  const Georeference& georeference = objects.georeference;
  const GeometryBuilder builder(georeference, objects.size, wgs84);
  Json head = {{"type", "FeatureCollection"}};
  if (!wgs84 && builder.is_on_map() && !georeference.crs.empty() &&
      georeference.crs_code != kWgs84Code) {
    head["crs"] = {{"type", "name"}, {"properties", {{"name", GetCrsName(georeference)}}}};
  }
  JsonList features(head, "features", file);
  for (Index number = 0; const Object& object : objects.all) {
    if (!objects.Wants(object)) continue;
    Json properties = {
        {"class", objects.names[object.label]}, {"object", ++number}, {"pixels", object.pixels}};
    if (objects.ground_area.is_known()) properties["area"] = objects.MeasureArea(object);
    features.Add({{"type", "Feature"},
                  {"properties", std::move(properties)},
                  {"geometry", builder.Build(object)}});
  }
  features.Close();
}

void RequireWgs84Transform(const Georeference& georeference) {
  std::ignore = CreateWgs84Transformer(georeference);
}

}  // namespace fcnseg
