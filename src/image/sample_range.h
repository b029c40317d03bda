#pragma once

#include <optional>
#include <span>

#include "base/picture.h"
#include "fcnseg/error.h"
#include "schema/preprocessing.h"

// 16-bit and float files do not say what their full scale is. These functions keep an image on one
// scale from reaching a model that was trained on another, where it would look blank.
namespace fcnseg {

// Converts 16-bit samples for an 8-bit model: as they are if none passes 255, and otherwise by
// their high byte. `reference` is the image, or rows from all over the raster that it is a window
// of. Throws Error, without a file, if the reference uses too little of the 16-bit range.
[[nodiscard]] Image NarrowTo8Bits(const Raster<std::uint16_t>& image,
                                  const Raster<std::uint16_t>& reference);

// Of the magnitudes of an image's samples, over all bands. Estimated from a subsample.
struct SampleRange {
  float low = 0;  // The 0.1st percentile.
  float median = 0;
  float high = 0;  // The 99.9th percentile.
  bool is_float = false;

  // Such an image, as a gap in a mosaic is, has no scale.
  [[nodiscard]] bool is_constant() const { return low == high; }
};

[[nodiscard]] SampleRange MeasureSampleRange(const Picture& picture);

// The scale of a set of images. Where bands differ, each field is the most permissive band's.
struct SampleScale {
  float mean = 0;
  float standard_deviation = 0;
  float magnitude = 0;  // |mean| + standard deviation.
};

[[nodiscard]] SampleScale GetSampleScale(const Preprocessing& preprocessing);

// From the medians over `ranges`, so that a minority on another scale has no effect.
[[nodiscard]] SampleScale EstimateSampleScale(std::span<const SampleRange> ranges);

// The problem, without a file, if `range` is clearly on another scale.
[[nodiscard]] std::optional<Problem> FindScaleMismatch(const SampleRange& range, SampleScale scale);

// Throws that problem if the model takes 16-bit or float samples.
void CheckSampleRange(const Picture& picture, const Preprocessing& preprocessing);

}  // namespace fcnseg
