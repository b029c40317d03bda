#include "data/annotations/drawing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "base/hash.h"
#include "data/annotations/spans.h"
#include "fcnseg/error.h"
#include "image/mask.h"
#include "image/orientation.h"

namespace fcnseg {
namespace {

using Canvas = Raster<std::uint16_t>;

void Paint(const Spans& spans, std::uint16_t value, Canvas& canvas) {
  for (const auto [begin, end] : spans) {
    std::fill_n(canvas.values.begin() + begin, end - begin, value);
  }
}

Index Area(const Spans& spans) {
  Index area = 0;
  for (const auto [begin, end] : spans) area += end - begin;
  return area;
}

bool IsHidden(const Spans& spans, std::uint16_t value, const Canvas& canvas) {
  Index visible = 0;
  const auto first = canvas.values.begin();
  for (const auto [begin, end] : spans) visible += std::count(first + begin, first + end, value);
  return 10 * visible < Area(spans);
}

struct Layer {
  Spans spans;
  std::uint16_t value = 0;
  Index area = 0;
};

// `layers` are sorted by decreasing area. One outline under two names has no correct order, so the
// later name stays.
void RepaintHiddenLayers(std::span<const Layer> layers, Canvas& canvas) {
  const auto hash_outline = [](const Layer& layer) { return HashOf(layer.spans); };
  std::unordered_map<std::uint64_t, std::set<std::uint16_t>> values_by_outline;
  for (const Layer& layer : layers) {
    if (layer.value != Mask::kNoData) values_by_outline[hash_outline(layer)].insert(layer.value);
  }
  for (const Layer& layer : layers) {
    if (layer.value != Mask::kNoData && values_by_outline[hash_outline(layer)].size() == 1 &&
        IsHidden(layer.spans, layer.value, canvas)) {
      Paint(layer.spans, layer.value, canvas);
    }
  }
}

Canvas RenderByColumns(const Drawing& drawing, Size size) {
  constexpr int kTransposed = 5;
  const bool is_yolo = drawing.style == Drawing::Style::kYolo;
  const auto rasterize = [&](std::vector<Point> points) {
    for (Point& p : points) p = is_yolo ? Point{p.x * size.width, p.y * size.height} : p;
    return CocoPolygonSpans(points, size);
  };
  Canvas canvas({size.height, size.width});
  std::ranges::fill(canvas.values, drawing.background_value);
  for (const auto& [low, high] : drawing.unknown_boxes) {
    Paint(rasterize({low, {high.x, low.y}, high, {low.x, high.y}}), Mask::kNoData, canvas);
  }
  std::vector<Layer> layers;
  for (const DrawnShape& shape : drawing.shapes) {
    Spans spans =
        shape.kind == DrawnShape::Kind::kRuns ? RunSpans(shape.runs) : rasterize(shape.points);
    if (!is_yolo) Paint(spans, shape.value, canvas);
    const Index area = Area(spans);
    layers.push_back({std::move(spans), shape.value, area});
  }
  std::ranges::stable_sort(layers, std::greater(), &Layer::area);
  if (is_yolo) {
    for (const Layer& layer : layers) Paint(layer.spans, layer.value, canvas);
  } else {
    RepaintHiddenLayers(layers, canvas);
  }
  return Upright(std::move(canvas), kTransposed);
}

}  // namespace

Point CheckedPoint(double x, double y) {
  constexpr double kMost = 1e7;
  if (std::abs(x) <= kMost && std::abs(y) <= kMost) return {x, y};
  throw Error({.cause = fmt::format("has the point ({}, {}), far outside any image", x, y),
               .remedy = "Correct the shape, or remove it."});
}

Canvas Render(const Drawing& drawing, Size size) {
  if (drawing.style != Drawing::Style::kLabelMe) return RenderByColumns(drawing, size);
  Canvas canvas(size);
  std::ranges::fill(canvas.values, drawing.background_value);
  for (const DrawnShape& shape : drawing.shapes) {
    Paint(LabelMeSpans(shape, size), shape.value, canvas);
  }
  return canvas;
}

}  // namespace fcnseg
