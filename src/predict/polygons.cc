#include "predict/polygons.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

namespace fcnseg {
namespace {

constexpr Index kOutsideImage = -1;

// Maps pixels to the indices of their objects.
class ObjectIndex {
 public:
  ObjectIndex(std::span<const Object> objects, Size size) : size_(size), rows_(size.height) {
    for (Index i = 0; i < std::ssize(objects); ++i) {
      for (const Run& run : objects[i].runs) rows_[run.y].push_back({run.begin, run.end, i});
    }
    for (std::vector<Entry>& row : rows_) std::ranges::sort(row, {}, &Entry::begin);
  }

  [[nodiscard]] Index FindObject(Vertex pixel) const {
    const auto [x, y] = pixel;
    if (x < 0 || y < 0 || x >= size_.width || y >= size_.height) return kOutsideImage;
    return std::ranges::upper_bound(rows_[y], x, {}, &Entry::end)->object;
  }

  // Whether three or four borders meet at this grid point.
  [[nodiscard]] bool IsJunction(Vertex point) const {
    const auto [x, y] = point;
    const Index around[] = {FindObject({x - 1, y - 1}), FindObject({x, y - 1}), FindObject({x, y}),
                            FindObject({x - 1, y})};
    int border_count = 0;
    for (int i = 0; i < 4; ++i) border_count += around[i] != around[(i + 1) % 4] ? 1 : 0;
    return border_count > 2;
  }

  // A finder that was given the mask in which object i has labels[i].
  [[nodiscard]] ObjectFinder Relabel(std::span<const Label> labels) const {
    ObjectFinder finder;
    LabelMap pixels({size_.width, 1});
    for (const std::vector<Entry>& row : rows_) {
      for (const auto [begin, end, object] : row) {
        std::fill_n(pixels.At(begin, 0), end - begin, labels[object]);
      }
      finder.Add(pixels);
    }
    return finder;
  }

 private:
  struct Entry {
    int begin = 0;
    int end = 0;
    Index object = 0;
  };
  Size size_;
  std::vector<std::vector<Entry>> rows_;
};

// The length of the border with each adjacent object.
std::map<Index, int> MeasureBorders(const Object& object, const ObjectIndex& index) {
  std::map<Index, int> lengths;
  for (const Run& run : object.runs) {
    for (const int x : {run.begin - 1, run.end}) ++lengths[index.FindObject({x, run.y})];
    for (int x = run.begin; x < run.end; ++x) {
      for (const int y : {run.y - 1, run.y + 1}) ++lengths[index.FindObject({x, y})];
    }
  }
  lengths.erase(kOutsideImage);
  lengths.erase(index.FindObject({object.runs[0].begin, object.runs[0].y}));
  return lengths;
}

// Labels spread from the large objects, so that a cluster of small ones is absorbed too.
ObjectFinder AbsorbSmallObjects(std::span<const Object> objects, Size size,
                                const PolygonOptions& options) {
  const ObjectIndex index(objects, size);
  std::vector<Label> labels(objects.size(), options.background);
  std::vector<bool> resolved(objects.size());
  std::deque<Index> queue;
  for (Index i = 0; i < std::ssize(objects); ++i) {
    resolved[i] = objects[i].pixels >= options.min_pixels;
    if (resolved[i]) labels[i] = objects[i].label;
    if (!resolved[i]) queue.push_back(i);
  }
  for (; !queue.empty(); queue.pop_front()) {
    const Index current = queue.front();
    if (resolved[current]) continue;
    const std::map<Index, int> borders = MeasureBorders(objects[current], index);
    std::map<Label, int> lengths;
    for (const auto& [neighbor, length] : borders) {
      if (resolved[neighbor] && labels[neighbor] != kIgnoreLabel) {
        lengths[labels[neighbor]] += length;
      }
    }
    if (lengths.empty()) continue;
    labels[current] =
        std::ranges::max_element(lengths, {}, [](auto& entry) { return entry.second; })->first;
    resolved[current] = true;
    queue.append_range(std::views::keys(borders));
  }
  return index.Relabel(labels);
}

Vertex GetDirection(Vertex from, Vertex to) {
  return {std::clamp(to.x - from.x, -1, 1), std::clamp(to.y - from.y, -1, 1)};
}

Vertex Add(Vertex a, Vertex b) { return {a.x + b.x, a.y + b.y}; }

// The pixel to the right of the first unit step from the grid point `from` towards `to`.
Vertex GetRightPixel(Vertex from, Vertex to) {
  return {from.x - (to.y > from.y || to.x < from.x ? 1 : 0),
          from.y - (to.y < from.y || to.x < from.x ? 1 : 0)};
}

// The part of an outline that borders on one object: its two ends and the corners between.
struct Arc {
  Ring points;
  Index neighbor = kOutsideImage;
};

std::vector<Arc> SplitAtJunctions(const Ring& outline, const ObjectIndex& index) {
  std::vector<Arc> arcs;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Vertex end = outline[(i + 1) % outline.size()];
    const Vertex step = GetDirection(outline[i], end);
    for (Vertex point = outline[i]; point != end; point = Add(point, step)) {
      const bool junction = index.IsJunction(point);
      if (!arcs.empty() && (junction || point == outline[i])) arcs.back().points.push_back(point);
      if (arcs.empty() || junction) {
        arcs.push_back({{point}, index.FindObject(GetRightPixel(Add(point, step), point))});
      }
    }
  }
  arcs.back().points.push_back(outline[0]);
  if (arcs.size() > 1 && !index.IsJunction(outline[0])) {
    arcs.back().points.append_range(std::views::drop(arcs.front().points, 1));
    arcs.erase(arcs.begin());
  }
  return arcs;
}

// The path through the pixels to the right of an arc.
Ring ShiftToPixels(const Ring& arc) {
  Ring path = {GetRightPixel(arc[0], arc[1])};
  for (const auto [before, corner, after] : std::views::adjacent<3>(arc)) {
    path.push_back(
        {corner.x - (after.y > before.y ? 1 : 0), corner.y - (after.x < before.x ? 1 : 0)});
  }
  const Vertex end = arc.back();
  path.push_back(GetRightPixel(Add(end, GetDirection(end, arc[arc.size() - 2])), end));
  return path;
}

double DistanceToSegment(Vertex point, Vertex from, Vertex to) {
  const double dx = to.x - from.x;
  const double dy = to.y - from.y;
  const double x = point.x - from.x;
  const double y = point.y - from.y;
  const double along = std::clamp((x * dx + y * dy) / std::max(dx * dx + dy * dy, 1.0), 0.0, 1.0);
  return std::hypot(x - along * dx, y - along * dy);
}

// Douglas-Peucker. Its worst case is quadratic, so it runs on sections of bounded length.
Ring SimplifyPath(const Ring& path, double tolerance) {
  constexpr Index kMaxSectionLength = 256;
  Ring simplified = {path[0]};
  std::vector<Index> ends;
  for (Index end = std::ssize(path) - 1; end > 0; end -= kMaxSectionLength) ends.push_back(end);
  for (Index start = 0; !ends.empty();) {
    Index farthest = start;
    double max_distance = tolerance;
    for (Index i = start + 1; i < ends.back(); ++i) {
      const double distance = DistanceToSegment(path[i], path[start], path[ends.back()]);
      if (distance > max_distance) std::tie(max_distance, farthest) = std::pair(distance, i);
    }
    if (farthest != start) {
      ends.push_back(farthest);
    } else {
      start = ends.back();
      simplified.push_back(path[start]);
      ends.pop_back();
    }
  }
  const bool collapsed = path.front() == path.back() && simplified.size() < 4;
  return collapsed ? path : simplified;
}

}  // namespace

std::vector<LabeledPolygon> TracePolygons(std::span<const Object> objects, Size size,
                                          const PolygonOptions& options) {
  std::vector<Label> labels;
  for (const Object& object : objects) {
    labels.push_back(object.label == kIgnoreLabel ? kIgnoreLabel
                                                  : options.label_mapping[object.label]);
  }
  ObjectFinder finder = ObjectIndex(objects, size).Relabel(labels);
  finder = AbsorbSmallObjects(finder.Finish(), size, options);
  const std::vector<Object> regions = finder.Finish();
  const ObjectIndex index(regions, size);
  const auto is_drawn = [&](const Object& region) {
    const Rect box = region.box;
    return region.label != options.background ||
           (box.left > 0 && box.top > 0 && box.right() < size.width && box.bottom() < size.height);
  };

  // A region's first pixel precedes those of all regions that it encloses, so they are drawn later.
  std::vector<LabeledPolygon> polygons;
  for (Index i = 0; i < std::ssize(regions); ++i) {
    if (!is_drawn(regions[i])) continue;
    Ring pixels;
    for (auto& [points, neighbor] : SplitAtJunctions(Outline(regions[i])[0], index)) {
      // Both sides of a border use the path of the region that is drawn later.
      const bool covered = neighbor > i && is_drawn(regions[neighbor]);
      if (covered) std::ranges::reverse(points);
      // A shortcut along the image's edge would uncover background.
      const double tolerance = neighbor == kOutsideImage ? 0 : options.tolerance;
      Ring path = SimplifyPath(ShiftToPixels(points), tolerance);
      if (covered) std::ranges::reverse(path);
      pixels.append_range(path);
    }
    pixels.erase(std::ranges::unique(pixels).begin(), pixels.end());
    if (pixels.size() > 1 && pixels.back() == pixels.front()) pixels.pop_back();
    polygons.push_back({regions[i].label, std::move(pixels)});
  }
  return polygons;
}

}  // namespace fcnseg
