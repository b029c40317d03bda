#include "data/annotations/spans.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

namespace fcnseg {
namespace {

struct Corner {
  Index x = 0;
  Index y = 0;
};

Corner Truncated(Point point) { return {static_cast<Index>(point.x), static_cast<Index>(point.y)}; }

// Halves go towards zero.
Index RoundInwards(double value) {
  return static_cast<Index>(std::copysign(std::ceil(std::abs(value) - 0.5), value));
}

// Collects rows of pixels, both ends included.
class RowPainter {
 public:
  explicit RowPainter(Size size) : size_(size) {}

  void Rectangle(Corner a, Corner b) {
    const auto [left, right] = std::minmax(a.x, b.x);
    for (const Index y : Rows(std::min(a.y, b.y), std::max(a.y, b.y))) Row(y, left, right);
  }

  void Polygon(std::span<const Corner> corners) {
    std::vector<std::pair<Index, float>> crossings;
    Corner from = corners.back();
    for (const Corner to : corners) {
      // An edge crosses all of its rows but the last, so the corners and level edges are added.
      Rectangle(from.y == to.y ? from : to, to);
      for (const Index y : Rows(std::min(from.y, to.y), std::max(from.y, to.y) - 1)) {
        const float slope = static_cast<float>(to.x - from.x) / static_cast<float>(to.y - from.y);
        crossings.emplace_back(y,
                               static_cast<float>(y - from.y) * slope + static_cast<float>(from.x));
      }
      from = to;
    }
    std::ranges::sort(crossings);
    for (std::size_t i = 1; i < crossings.size(); i += 2) {
      Row(crossings[i].first, std::lround(crossings[i - 1].second),
          RoundInwards(crossings[i].second));
    }
  }

  void Circle(Point centre, Point edge) {
    const double radius = std::hypot(edge.x - centre.x, edge.y - centre.y);
    const Corner low = Truncated({centre.x - radius, centre.y - radius});
    const Corner high = Truncated({centre.x + radius, centre.y + radius});
    const auto half = [](Index twice) { return static_cast<double>(twice) / 2; };
    for (const Index y : Rows(low.y, high.y)) {
      const double height = half(2 * y - low.y - high.y) / half(high.y - low.y + 1);
      const double reach = half(high.x - low.x + 1) * std::sqrt(1 - height * height);
      const double middle = half(low.x + high.x);
      Row(y, static_cast<Index>(std::ceil(middle - reach)),
          static_cast<Index>(std::floor(middle + reach)));
    }
  }

  // Ten pixels are the line's own, four to one side of it and five to the other.
  void Line(Corner from, Corner to) {
    const auto dx = static_cast<double>(to.x - from.x);
    const auto dy = static_cast<double>(to.y - from.y);
    const double length = std::hypot(dx, dy);
    if (length == 0) return Rectangle(from, to);
    const auto aside = [&](Corner end, double in_x, double in_y) {
      return Corner{end.x + RoundInwards(in_x / length * dy),
                    end.y + RoundInwards(in_y / length * dx)};
    };
    Polygon(std::array{aside(from, -4, 5), aside(to, -4, 5), aside(to, 5, -4), aside(from, 5, -4)});
  }

  [[nodiscard]] Spans Take() { return std::move(spans_); }

 private:
  [[nodiscard]] std::ranges::iota_view<Index, Index> Rows(Index top, Index bottom) const {
    top = std::max<Index>(top, 0);
    return std::views::iota(top, std::max(top, std::min<Index>(bottom + 1, size_.height)));
  }

  void Row(Index y, Index left, Index right) {
    left = std::max<Index>(left, 0);
    right = std::min<Index>(right + 1, size_.width);
    if (left < right) spans_.push_back({y * size_.width + left, y * size_.width + right});
  }

  Size size_;
  Spans spans_;
};

constexpr Index kFine = 5;  // Steps of COCO's grid in a pixel. A pixel's centre is after step 2.

// The step in y at which an edge on the fine grid passes from step `x` to `x` + 1.
Index FineCrossing(Corner a, Corner b, Index x) {
  const bool steep = std::abs(b.y - a.y) > std::abs(b.x - a.x);
  if (steep ? a.y > b.y : a.x > b.x) std::swap(a, b);
  const auto along = [](Index start, Index rise, Index run, Index step) {
    const double slope = static_cast<double>(rise) / static_cast<double>(run);
    const double place = static_cast<double>(start) + slope * static_cast<double>(step);
    return static_cast<Index>(std::floor(place + 0.5));
  };
  const Index dx = b.x - a.x;
  const Index dy = b.y - a.y;
  if (!steep) return std::min(along(a.y, dy, dx, x - a.x), along(a.y, dy, dx, x + 1 - a.x));
  const auto steps = std::views::iota(Index{1}, dy + 1);
  const auto before = [&](Index step) { return (along(a.x, dx, dy, step) > x) == (a.x > x); };
  return a.y + (std::ranges::partition_point(steps, before) - steps.begin());
}

}  // namespace

Spans LabelMeSpans(const DrawnShape& shape, Size size) {
  RowPainter painter(size);
  std::vector<Corner> corners(shape.points.size());
  std::ranges::transform(shape.points, corners.begin(), Truncated);
  if (shape.kind == DrawnShape::Kind::kPolygon) painter.Polygon(corners);
  if (shape.kind == DrawnShape::Kind::kCircle) painter.Circle(shape.points[0], shape.points[1]);
  for (std::size_t i = 1; i < corners.size(); ++i) {
    if (shape.kind == DrawnShape::Kind::kLine) painter.Line(corners[i - 1], corners[i]);
    if (shape.kind == DrawnShape::Kind::kRectangles && i % 2 == 1) {
      painter.Rectangle(corners[i - 1], corners[i]);
    }
  }
  return painter.Take();
}

Spans CocoPolygonSpans(std::span<const Point> corners, Size size) {
  const auto fine = [](Point p) { return Truncated({kFine * p.x + 0.5, kFine * p.y + 0.5}); };
  // How many pixels have their centre before a step.
  const auto centres = [](Index step, int most) {
    return std::clamp<Index>((step + 2) / kFine, 0, most);
  };
  std::vector<Index> crossings;
  Corner from = fine(corners.back());
  for (const Point corner : corners) {
    const Corner to = fine(corner);
    const Index end = centres(std::max(from.x, to.x), size.width);
    for (Index column = centres(std::min(from.x, to.x), size.width); column < end; ++column) {
      const Index y = FineCrossing(from, to, kFine * column + 2);
      crossings.push_back(column * size.height + centres(y, size.height));
    }
    from = to;
  }
  std::ranges::sort(crossings);
  Spans spans;
  for (std::size_t i = 1; i < crossings.size(); i += 2) {
    spans.push_back({crossings[i - 1], crossings[i]});
  }
  return spans;
}

Spans RunSpans(std::span<const std::uint32_t> runs) {
  Spans spans;
  Index position = 0;
  for (std::size_t i = 0; i < runs.size(); position += runs[i++]) {
    if (i % 2 == 1) spans.push_back({position, position + runs[i]});
  }
  return spans;
}

}  // namespace fcnseg
