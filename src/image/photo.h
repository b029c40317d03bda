#pragma once

#include <memory>
#include <optional>

#include "image/decode.h"
#include "image/sample_range.h"
#include "image/validity.h"
#include "schema/pixel_format.h"
#include "schema/training_record.h"

namespace fcnseg {

// An image file's picture, upright and without alpha. 8-bit grey and palettes have become RGB, and
// MarkInvalid has replaced fill values.
struct Photo {
  Picture pixels;
  int orientation = 1;  // What was undone to make it upright.
  Fingerprint fingerprint = 0;
  Validity validity;
  // A channel that the file calls alpha but which may be a band, and its index in the file.
  std::optional<Picture> spare_band;
  int spare_band_index = 0;
  bool spare_band_is_data = false;  // Most of it is neither clear nor opaque.

  [[nodiscard]] PixelFormat format() const {
    return {ChannelsOf(pixels), !std::holds_alternative<Image>(pixels)};
  }
};

// What to make of a fourth band that is called alpha, which GDAL says of infrared by default.
enum class AlphaMode : std::uint8_t {
  kDetect,  // It marks pixels without data, unless it looks like a band.
  kBand,    // It is known to be a band.
};

[[nodiscard]] Photo ToPhoto(Decoded decoded, AlphaMode alpha_mode = AlphaMode::kDetect);
// In a gray or RGB image, alpha marks pixels without data only on a map or in a big raster.
[[nodiscard]] Photo ReadPhoto(const std::filesystem::path& file, const Page& page = {},
                              AlphaMode alpha_mode = AlphaMode::kDetect);

struct ImageSignature;

// What checking a data set needs to know of an image.
struct PhotoFacts {
  Size size;
  int orientation = 1;
  PixelFormat format;
  SampleRange sample_range;  // Only of 16-bit and float samples.
  Fingerprint fingerprint = 0;
  bool skimmed = false;  // Then the fingerprint is only JpegSkim's hash.
  bool has_spare_band = false;
  bool spare_band_is_data = false;
  bool has_invalid_pixels = false;
  std::shared_ptr<const ImageSignature> signature;
};

[[nodiscard]] PhotoFacts FactsOf(const Photo& photo);

// Skims a JPEG file, and decodes any other.
[[nodiscard]] PhotoFacts SkimPhoto(const std::filesystem::path& file, const Page& page);

// The picture as a model of that format takes it. Grey stands for RGB, and 16-bit samples that use
// their range stand for 8-bit ones. Throws Error, without a file, for any other difference.
// For a part of a raster, a `sample` of the whole gives the range.
[[nodiscard]] Picture Conform(Photo photo, PixelFormat format, const Picture* sample = nullptr);

// Conform and then FillInvalid: what the network is given.
[[nodiscard]] Picture ToModelInput(Photo photo, const Preprocessing& preprocessing,
                                   const Picture* sample = nullptr);

// "8-bit RGB", "16-bit or float, 6 bands".
[[nodiscard]] std::string ToString(PixelFormat format);

// RGB for people to look at: the first three bands, stretched if they are wider than 8 bits.
// `sample` is as for Conform.
[[nodiscard]] Image ForDisplay(Picture picture, const Picture* sample = nullptr);

}  // namespace fcnseg
