#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

#include "base/numeric.h"
#include "fcnseg/types.h"

namespace fcnseg {

// Pixels row by row, with a pixel's channels side by side (HWC). Not owning.
template <typename T>
struct View {
  T* data = nullptr;
  Size size;
  int channels = 1;
  // Elements from one pixel to the next: more than `channels` in a slice of a wider map.
  Index stride = channels;

  [[nodiscard]] T* Pixel(Index index) const { return data + index * stride; }
  [[nodiscard]] T* At(Index x, Index y) const { return Pixel(y * size.width + x); }
  [[nodiscard]] View Slice(int first, int count) const {
    return {data + first, size, count, stride};
  }

  // NOLINTNEXTLINE(google-explicit-constructor): adding const is as safe as it is for a pointer.
  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, size, channels, stride};
  }
};

// The owning, dense form of View.
template <typename T>
struct Raster {
  Size size;
  int channels = 1;
  std::vector<T> values;

  Raster() = default;
  explicit Raster(Size extent, int depth = 1, T fill = {})
      : size(extent), channels(depth), values(extent.area() * depth, fill) {}

  // Keeps the memory where it suffices, and leaves the values unspecified.
  void Reshape(Size extent, int depth) {
    size = extent;
    channels = depth;
    values.resize(extent.area() * depth);
  }

  [[nodiscard]] View<T> view() { return {values.data(), size, channels}; }
  [[nodiscard]] View<const T> view() const { return {values.data(), size, channels}; }
  [[nodiscard]] T* At(Index x, Index y) { return view().At(x, y); }
  [[nodiscard]] const T* At(Index x, Index y) const { return view().At(x, y); }
  bool operator==(const Raster&) const = default;
};

using Image = Raster<std::uint8_t>;
using LabelMap = Raster<Label>;
using FeatureMap = Raster<float>;
using FeatureView = View<float>;
using ConstFeatureView = View<const float>;

}  // namespace fcnseg
