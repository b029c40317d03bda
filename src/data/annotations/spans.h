#pragma once

#include <span>
#include <vector>

#include "data/annotations/drawing.h"

// The pixels that a shape covers, clipped to an image.
namespace fcnseg {

struct Span {
  Index begin = 0;
  Index end = 0;

  bool operator==(const Span&) const = default;
};
using Spans = std::vector<Span>;

// Pixels are numbered row by row.
[[nodiscard]] Spans LabelMeSpans(const DrawnShape& shape, Size size);

// Pixels are numbered column by column.
[[nodiscard]] Spans CocoPolygonSpans(std::span<const Point> corners, Size size);
[[nodiscard]] Spans RunSpans(std::span<const std::uint32_t> runs);

}  // namespace fcnseg
