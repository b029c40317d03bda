#pragma once

#include "image/decode.h"
#include "schema/preprocessing.h"

// The one validity mask that statistics, the loss, scores and predictions share.
namespace fcnseg {

// Stands for a missing 16-bit sample, as NaN does for a float one.
inline constexpr std::uint16_t kMissing16BitSample = 65535;

struct Validity {
  Image valid;  // 0 where a pixel has no data. Empty if all have data.
  // Whether the file can mark pixels as invalid, even if none of these is.
  bool is_declared = false;
  // Whether kMissing16BitSample is missing in a valid pixel too, which other bands keep valid.
  bool has_missing_samples = false;
};

// A pixel is invalid where the mask band or, with `use_alpha`, `decoded.alpha_band` is 0, and where
// all other bands hold the no-data value or NaN.
[[nodiscard]] Validity FindValidity(const Decoded& decoded, bool use_alpha);

// Replaces the fill values of `picture`: 16-bit ones by kMissing16BitSample, and floats by NaN.
void MarkInvalid(Picture& picture, std::optional<double> no_data, const Validity& validity);

// Gives invalid integer samples the model's mean, as normalization does for NaN.
void FillInvalid(Picture& picture, const Validity& validity, const Preprocessing& preprocessing);

// Clears the pixels of `valid` that are 0 in `other`. An empty one has no such pixels.
void IntersectValidity(Image& valid, const Image& other);

// Sets `labels` to kIgnoreLabel where `valid`, which may be empty, is 0.
void IgnoreInvalid(const Image& valid, LabelMap& labels);

// Decodes a file of labels. The alpha band of a GeoTIFF is removed, and joins its mask band in
// `valid`. Invalid pixels repeat a valid one, so that their fill value is not taken for a class.
[[nodiscard]] Decoded DecodeLabels(const std::filesystem::path& file, const Page& page);

}  // namespace fcnseg
