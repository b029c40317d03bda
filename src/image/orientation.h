#pragma once

#include <algorithm>

#include "image/decoded.h"

namespace fcnseg {

// The orientation, 1 to 8, in an EXIF block that starts at its TIFF header; 1 if it has none.
[[nodiscard]] int ExifOrientation(std::span<const std::uint8_t> exif);

[[nodiscard]] constexpr bool SwapsAxes(int orientation) { return orientation >= 5; }

// The picture as a viewer shows it.
template <typename T>
[[nodiscard]] Raster<T> Upright(Raster<T> stored, int orientation) {
  if (orientation == 1) return stored;
  const auto [width, height] = stored.size;
  const bool swap = SwapsAxes(orientation);
  const bool reverse_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool reverse_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Raster<T> upright(swap ? Size{height, width} : stored.size, stored.channels);
  for (int y = 0; y < height; ++y) {
    const int v = reverse_y ? height - 1 - y : y;
    for (int x = 0; x < width; ++x) {
      const int u = reverse_x ? width - 1 - x : x;
      std::copy_n(stored.At(x, y), stored.channels, swap ? upright.At(v, u) : upright.At(u, v));
    }
  }
  return upright;
}

}  // namespace fcnseg
