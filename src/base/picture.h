#pragma once

#include <cstdint>
#include <variant>

#include "base/raster.h"

namespace fcnseg {

// An image whose samples keep the range that they were stored with. NaN marks a missing sample.
using Picture = std::variant<Image, Raster<std::uint16_t>, Raster<float>>;

[[nodiscard]] inline Size SizeOf(const Picture& picture) {
  return std::visit([](const auto& raster) { return raster.size; }, picture);
}

[[nodiscard]] inline int ChannelsOf(const Picture& picture) {
  return std::visit([](const auto& raster) { return raster.channels; }, picture);
}

// The channels from `first` on, in a raster of their own.
template <typename T>
[[nodiscard]] Raster<T> TakeChannels(const Raster<T>& raster, int first, int count) {
  Raster<T> taken(raster.size, count);
  const View<const T> from = raster.view().Slice(first, count);
  T* out = taken.values.data();
  for (Index i = 0; i < raster.size.area(); ++i) {
    for (int c = 0; c < count; ++c) *out++ = from.Pixel(i)[c];
  }
  return taken;
}

}  // namespace fcnseg
