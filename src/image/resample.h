#pragma once

#include "base/rect.h"

// T is one of Picture's sample types.
namespace fcnseg {

// Along each axis, averages areas when shrinking and interpolates when enlarging, with pixel
// centres aligned. Nothing is rounded, so an exported model can compute the same.
template <typename T>
[[nodiscard]] FeatureMap ResampleExactly(const Raster<T>& image, Size size);

// A window of the same, rounded to the image's type, at the cost of its own pixels.
template <typename T>
[[nodiscard]] Raster<T> Resample(const Raster<T>& image, Size size, Rect window);

template <typename T>
[[nodiscard]] Raster<T> Resample(const Raster<T>& image, Size size) {
  return Resample(image, size, {.size = size});
}

}  // namespace fcnseg
