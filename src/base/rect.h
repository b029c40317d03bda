#pragma once

#include <algorithm>

#include "base/picture.h"

namespace fcnseg {

struct Rect {
  int left = 0;
  int top = 0;
  Size size;

  [[nodiscard]] int right() const { return left + size.width; }
  [[nodiscard]] int bottom() const { return top + size.height; }
  [[nodiscard]] Rect Shifted(int across, int down) const {
    return {left + across, top + down, size};
  }
  auto operator<=>(const Rect&) const = default;
};

// Has no area if they do not meet.
[[nodiscard]] inline Rect Intersection(Rect a, Rect b) {
  const int left = std::max(a.left, b.left);
  const int top = std::max(a.top, b.top);
  return {left, top,
          Size{std::max(std::min(a.right(), b.right()) - left, 0),
               std::max(std::min(a.bottom(), b.bottom()) - top, 0)}};
}

// Copies as much of `from` as lies in `to`, when its corner is at (`left`, `top`). Both are dense.
template <typename T>
void Paste(View<const T> from, View<T> to, int left, int top) {
  const Rect shared = Intersection({left, top, from.size}, {.size = to.size});
  if (shared.size.area() == 0) return;
  for (int y = shared.top; y < shared.bottom(); ++y) {
    std::copy_n(from.At(shared.left - left, y - top), Index{shared.size.width} * from.channels,
                to.At(shared.left, y));
  }
}

template <typename T>
[[nodiscard]] Raster<T> Cut(const Raster<T>& raster, Rect rect) {
  Raster<T> cut(rect.size, raster.channels);
  Paste(raster.view(), cut.view(), -rect.left, -rect.top);
  return cut;
}

[[nodiscard]] inline Picture Cut(const Picture& picture, Rect rect) {
  return std::visit([rect](const auto& raster) { return Picture(Cut(raster, rect)); }, picture);
}

}  // namespace fcnseg
