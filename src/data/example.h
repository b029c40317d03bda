#pragma once

#include <memory>
#include <optional>

#include "data/labels/mask_labels.h"
#include "data/pair.h"
#include "image/sample_range.h"
#include "schema/pixel_format.h"
#include "schema/training_record.h"

namespace fcnseg {

struct ImageSignature;

// Hashes of the size and timestamps of a pair's files.
struct FileStamps {
  std::uint64_t image = 0;
  std::uint64_t labels = 0;
};

// A pair that has been read once and found whole.
struct Example {
  Pair files;
  Size size;
  Fingerprint fingerprint = 0;
  bool skimmed = false;  // For this and the next four, see PhotoFacts.
  PixelFormat format;
  SampleRange sample_range;
  bool has_spare_band = false;
  bool spare_band_is_data = false;
  bool has_invalid_pixels = false;  // In the image or in the mask.
  bool mask_hides_pixels = false;   // By its alpha or mask band.
  MaskSummary mask;
  ClassPixels pixels;  // Empty until a label table is applied.
  std::shared_ptr<const ImageSignature> signature;
  std::optional<FileStamps> stamps;  // As they were at the scan.
};

// "page 3 " for a page of a stack, "the window at 0, 1024 " for a window, and otherwise empty.
[[nodiscard]] std::string DescribePart(const Pair& pair);

// The image's path relative to `data`, or to its directory if `data` is a file. A page or a window
// has the stem that PageStem gives it.
[[nodiscard]] std::string GetRelativeName(const Pair& pair, const std::filesystem::path& data);

}  // namespace fcnseg
