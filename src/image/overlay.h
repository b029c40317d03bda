#pragma once

#include <span>

#include "base/raster.h"

namespace fcnseg {

// PASCAL VOC's cream.
inline constexpr Rgb kIgnoreColour{224, 224, 192};

// Tints an RGB image with each pixel's class colour. A black class is left clear.
[[nodiscard]] Image Overlay(Image image, const LabelMap& labels, std::span<const Rgb> colours);

}  // namespace fcnseg
