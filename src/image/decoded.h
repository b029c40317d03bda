#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/picture.h"

namespace fcnseg {

using Bytes = std::span<const std::byte>;
using TextTags = std::map<std::string, std::string>;

// What the last channel is.
enum class Alpha : std::uint8_t {
  kNone,
  kPresent,
  kDoubtful,  // Called alpha, but GIS tools say that of a fourth band such as infrared.
};

// A file's pixels as stored: grey, palette indices, RGB or any number of bands.
struct Decoded {
  Picture pixels;
  Alpha alpha = Alpha::kNone;
  std::vector<Rgb> palette;  // If not empty, it has an entry for every index.
  int orientation = 1;       // As EXIF numbers it; not yet applied.
  bool lossy = false;
  TextTags tags;
  // The declared no-data value. The samples keep it, since it means something else in a mask.
  std::optional<double> no_data;
  int bit_depth = 8;      // 1 to 7 if gray samples of that depth were scaled to 0 to 255.
  bool inverted = false;  // Min-is-white samples were inverted, so that 0 is black.
  // What `no_data` was before a sidecar file replaced it: NaN for none. Fingerprints depend on it.
  std::optional<double> replaced_no_data;
  Image valid;  // 0 where GDAL's mask band marks no data. Empty if there is none.
  // The alpha band that marks pixels without data, or -1. Decoders set it only among bands that are
  // not plain gray or RGB, where `alpha` is kNone.
  int alpha_band = -1;
};

inline constexpr int kMaxBandCount = 512;

// Throws Error past kMaxImagePixels. Decoders call it before they allocate.
void RequireWithinPixelLimit(Size size);

// The Error, still without its file, for data that a decoder rejects.
[[noreturn]] void ThrowCorrupt(std::string_view detail);

// The Error, still without its file, for a GIF, PNG or WebP file with several frames.
[[noreturn]] void ThrowAnimated();

// Each of the four channels is the light that its ink lets through, which is how JPEG stores CMYK.
[[nodiscard]] Image InkToRgb(const Image& inks);

}  // namespace fcnseg
