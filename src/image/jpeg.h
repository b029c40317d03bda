#pragma once

#include <cstdint>
#include <vector>

#include "image/decoded.h"

namespace fcnseg {

[[nodiscard]] bool IsJpeg(Bytes bytes);

// Throws Error, without a file, wherever libjpeg would make up pixels.
[[nodiscard]] Decoded DecodeJpeg(Bytes bytes);

struct JpegSkim {
  Size size;  // Upright.
  int orientation = 1;
  std::uint64_t hash = 0;  // Of the thumbnail, so equal for copies of a picture.
  Image thumbnail;         // The luminance as stored, reduced up to 8 times.
};

// Decodes every coefficient, and so finds the same faults, but computes only a thumbnail.
[[nodiscard]] JpegSkim SkimJpeg(Bytes bytes);

// Takes RGB, at most 65500 pixels a side.
[[nodiscard]] std::vector<std::uint8_t> EncodeJpeg(const Image& image);

}  // namespace fcnseg
