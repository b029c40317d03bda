#pragma once

#include <cstdint>
#include <vector>

#include "image/mask.h"
#include "schema/label_table.h"

namespace fcnseg {

// All that is needed of a mask to infer a label table and to check the mask against one. Its size
// does not grow with the mask's.
struct MaskSummary {
  struct Entry {
    MaskValue number = kBlack;  // What it reads as with MaskReading::kNumbers,
    MaskValue colour = kBlack;  // and with kColours. They differ under a palette and below 8 bits.
    std::uint32_t pixels = 0;
    bool solid = false;         // It fills an area, unlike a soft edge or noise.
    bool thin = false;          // It is mostly lines, with one value on both sides.
    bool transitional = false;  // It mostly lies between two values, in position and in color.
    bool no_data = false;       // The file declares it as no-data.

    [[nodiscard]] MaskValue Read(MaskReading reading) const {
      return reading == MaskReading::kNumbers ? number : colour;
    }
  };
  // One for each value. In a lossy mask, one for each solid colour with the noise around it.
  std::vector<Entry> entries;
  Mask::Kind kind = Mask::Kind::kGrey;
  MaskEncoding encoding;
  bool lossy = false;
  bool partial = false;  // It has so many colours that only the commonest are entries.
  // It is black and white but for noise and soft edges: it has no area of another shade.
  bool two_level = false;
  bool photographic = false;
  std::int64_t pixels = 0;
  std::int64_t white_pixels = 0;
  double white_border_share = 0;
  std::uint64_t hash = 0;
};

// What a code reads as with MaskReading::kNumbers or kColours.
[[nodiscard]] MaskValue ValueOf(const Mask& mask, std::uint32_t code, MaskReading reading);

[[nodiscard]] MaskSummary Summarise(const Mask& mask);

}  // namespace fcnseg
