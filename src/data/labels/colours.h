#pragma once

#include <algorithm>
#include <cstdlib>

#include "fcnseg/types.h"

namespace fcnseg {

// How far noise takes a flat area from its colour, in a lossless and in a lossy file.
inline constexpr int kLosslessNoise = 12;
inline constexpr int kLossyNoise = 32;
// How far two programs' rounding takes one color apart, as 127 and 128 for half gray.
inline constexpr int kMaxRoundingError = 2;
// Greys this far apart were chosen to be seen; closer ones are class numbers.
inline constexpr int kVisibleGap = 24;

// The largest difference in any channel.
[[nodiscard]] inline int Distance(Rgb a, Rgb b) {
  return std::max(
      {std::abs(a.red - b.red), std::abs(a.green - b.green), std::abs(a.blue - b.blue)});
}

// The mix of `a` and `b` that is most like `colour`.
[[nodiscard]] inline Rgb NearestBlend(Rgb colour, Rgb a, Rgb b) {
  const auto dot = [&](Rgb c) {
    return (c.red - a.red) * (b.red - a.red) + (c.green - a.green) * (b.green - a.green) +
           (c.blue - a.blue) * (b.blue - a.blue);
  };
  const int whole = std::max(dot(b), 1);
  const int part = std::clamp(dot(colour), 0, whole);
  const auto mix = [&](int from, int to) {
    return static_cast<std::uint8_t>(from + (to - from) * part / whole);
  };
  return {mix(a.red, b.red), mix(a.green, b.green), mix(a.blue, b.blue)};
}

// The mean, unlike luma, leaves no pure colour close to black or white.
[[nodiscard]] inline bool IsWhitish(Rgb colour) {
  return colour.red + colour.green + colour.blue >= 383;
}

}  // namespace fcnseg
