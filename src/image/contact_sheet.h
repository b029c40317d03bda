#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/raster.h"

namespace fcnseg {

// The side of the square that a thumbnail must fit.
inline constexpr int kThumbnailSide = 320;

struct Thumbnail {
  Image rgb;
  std::string caption;
};

struct LegendEntry {
  Rgb colour;
  std::string text;
};

// The thumbnails in rows, above the legend.
[[nodiscard]] Image DrawContactSheet(std::span<const Thumbnail> thumbnails,
                                     std::span<const LegendEntry> legend);

// As PNG if that is the extension of `file`, and else as JPEG.
[[nodiscard]] std::vector<std::uint8_t> EncodeFor(const std::filesystem::path& file,
                                                  const Image& rgb);

}  // namespace fcnseg
