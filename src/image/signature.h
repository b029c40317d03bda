#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/picture.h"

namespace fcnseg {

// A square map with values from -127 to 127.
template <int kSide>
using SignatureMap = std::array<std::int8_t, std::size_t{kSide} * kSide>;

// A description of an image's luminance that resizing, compression and changes of brightness or
// contrast leave nearly unchanged. It ignores the aspect ratio.
struct ImageSignature {
  static constexpr int kDetailSide = 32;
  static constexpr int kCoarseSide = 8;

  // High-pass filtered and then saturated, so that weak texture counts as much as strong edges.
  SignatureMap<kDetailSide> detail;
  // High-pass filtered, with a norm of 127 unless it is zero. It tolerates more motion.
  SignatureMap<kCoarseSide> coarse;
};

[[nodiscard]] std::shared_ptr<const ImageSignature> ComputeSignature(const Picture& image);

}  // namespace fcnseg
