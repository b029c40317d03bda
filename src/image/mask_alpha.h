#pragma once

#include <cstdint>

#include "base/raster.h"

namespace fcnseg {

// What a mask's alpha channel contributes to its labels.
enum class AlphaRole : std::uint8_t {
  kNone,    // The labels are the colors.
  kShape,   // Alpha marks the foreground, which has one color.
  kCutout,  // Alpha marks the foreground, and the colors are a photo's.
};

struct FlattenedMask {
  Image labels;
  AlphaRole role = AlphaRole::kNone;
};

// Removes the alpha channel of a gray or RGB `layer`. Flat colors are kept, over black. Where the
// colors are all black or a photo's, the labels are alpha's: 0 and 255, or class numbers.
[[nodiscard]] FlattenedMask FlattenAlpha(const Image& layer, bool lossy);

}  // namespace fcnseg
