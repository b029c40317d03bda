#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/decoded.h"

namespace fcnseg {

// Keeps palette indices. Throws Error without a file.
[[nodiscard]] Decoded DecodePng(Bytes bytes);

// Class numbers as palette indices, or as 16-bit grey if there are more than 256 colours.
[[nodiscard]] std::vector<std::uint8_t> EncodeLabelsPng(const LabelMap& labels,
                                                        std::span<const Rgb> colours,
                                                        const TextTags& tags = {});

}  // namespace fcnseg
