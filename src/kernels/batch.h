#pragma once

#include "base/raster.h"

// A batch of maps is a view of the first, with the others following it in memory.
namespace fcnseg::kernels {

template <typename T>
[[nodiscard]] View<T> NthImage(View<T> batch, Index image) {
  if (batch.data != nullptr) batch.data = batch.Pixel(image * batch.size.area());
  return batch;
}

// The images as one tall map.
template <typename T>
[[nodiscard]] View<T> Stacked(View<T> batch, int images) {
  batch.size.height *= images;
  return batch;
}

}  // namespace fcnseg::kernels
