#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/raster.h"

// Pieces of a page.
namespace fcnseg {

// Stays text in an element and in a quoted attribute.
[[nodiscard]] std::string Escaped(std::string_view text);

// Three decimals, or a dash where undefined.
[[nodiscard]] std::string Figure(const std::optional<double>& score);

// An <img> that holds the picture, as JPEG.
[[nodiscard]] std::string ImageTag(const Image& rgb, std::string_view description);

}  // namespace fcnseg
