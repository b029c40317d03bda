#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <vector>

#include "image/decode.h"
#include "image/mask_alpha.h"

namespace fcnseg {

// How a file stores a mask's codes.
struct MaskEncoding {
  // Why the file displays 0 as white. The codes are the stored samples in any case.
  enum class Inversion : std::uint8_t { kNone, kMinIsWhite, kPalette };

  std::optional<std::uint32_t> no_data;  // The code of the declared no-data value.
  std::uint8_t bit_depth = 8;            // Below 8, the codes are gray samples scaled to 0 to 255.
  Inversion inversion = Inversion::kNone;
  AlphaRole alpha_role = AlphaRole::kNone;
  bool signed_or_float = false;  // Negative, NaN and fill samples have the code Mask::kNoData.

  // The stored sample of a gray code.
  [[nodiscard]] std::uint32_t Unscale(std::uint32_t code) const {
    return bit_depth < 8 ? (code * ((1U << bit_depth) - 1) + 254) / 255 : code;
  }
};

// A mask's pixels, upright, before a label table gives them a meaning. A pixel's code is its stored
// number, its palette index, or its colour as 0xBBGGRR.
struct Mask {
  enum class Kind : std::uint8_t { kGrey, kPalette, kRgb };
  // The code of a negative or missing sample.
  static constexpr std::uint32_t kNoData = 0xFFFF;

  Image bytes;  // The code's bytes, lowest first, as 1 to 3 channels.
  Kind kind = Kind::kGrey;
  std::vector<Rgb> palette;
  bool lossy = false;
  int orientation = 1;  // What was undone to make it upright.
  TextTags tags;
  MaskEncoding encoding;

  [[nodiscard]] Size size() const { return bytes.size; }

  [[nodiscard]] std::uint32_t Code(Index x, Index y) const {
    const std::uint8_t* pixel = bytes.At(x, y);
    if (bytes.channels == 1) return CodeAt<1>(pixel);
    return bytes.channels == 2 ? CodeAt<2>(pixel) : CodeAt<3>(pixel);
  }

  [[nodiscard]] bool IsNoData(std::uint32_t code) const {
    return code == encoding.no_data || (encoding.signed_or_float && code == kNoData);
  }

  // How a code looks. 16-bit numbers above 255 are white.
  [[nodiscard]] Rgb Colour(std::uint32_t code) const {
    if (kind == Kind::kPalette) return palette[code];
    if (kind == Kind::kGrey) code = std::min(code, 255U) * 0x010101;
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(code >> 8),
            static_cast<std::uint8_t>(code >> 16)};
  }

  // Calls `visit(x, y, length, code)` for each run of equal pixels in a row.
  template <typename Visit>
  void ForEachRun(const Visit& visit) const {
    if (bytes.channels == 1) return ForEachRunOf<1>(visit);
    bytes.channels == 2 ? ForEachRunOf<2>(visit) : ForEachRunOf<3>(visit);
  }

 private:
  template <int Step>
  static std::uint32_t CodeAt(const std::uint8_t* pixel) {
    std::uint32_t code = 0;
    for (int c = 0; c < Step; ++c) code |= std::uint32_t{pixel[c]} << (8 * c);
    return code;
  }

  // How many of the first `count` bytes of `a` and `b` are equal before one is not.
  static Index EqualBytes(const std::uint8_t* a, const std::uint8_t* b, Index count) {
    Index equal = 0;
    for (; equal + 8 <= count; equal += 8) {
      std::uint64_t ours = 0;
      std::uint64_t theirs = 0;
      std::memcpy(&ours, a + equal, 8);
      std::memcpy(&theirs, b + equal, 8);
      if (ours != theirs) return equal + std::countr_zero(ours ^ theirs) / 8;
    }
    while (equal < count && a[equal] == b[equal]) ++equal;
    return equal;
  }

  template <int Step, typename Visit>
  void ForEachRunOf(const Visit& visit) const {
    const auto [width, height] = size();
    const std::uint8_t* pixel = bytes.values.data();
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width;) {
        const Index repeats = EqualBytes(pixel, pixel + Step, Index{width - x - 1} * Step) / Step;
        const int length = static_cast<int>(repeats) + 1;
        visit(x, y, length, CodeAt<Step>(pixel));
        x += length;
        pixel += Index{length} * Step;
      }
    }
  }
};

[[nodiscard]] Mask ToMask(const Raster<std::uint16_t>& numbers);

// Undoes inversion and flattens alpha. Throws Error, without a file, if no mask can hold such
// pixels.
[[nodiscard]] Mask ToMask(Decoded decoded);

[[nodiscard]] Mask ReadMask(const std::filesystem::path& file, const Page& page = {});

}  // namespace fcnseg
