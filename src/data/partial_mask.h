#pragma once

#include <algorithm>
#include <utility>

#include "base/problems.h"
#include "data/labels/mask_labels.h"
#include "image/orientation.h"
#include "image/validity.h"

namespace fcnseg {

// A mask whose file may mark pixels as invalid, by a mask band or by a GeoTIFF's alpha.
struct PartialMask {
  Mask mask;
  Image valid;  // As in Validity.

  [[nodiscard]] MaskSummary Summarize() const {
    MaskSummary summary = Summarise(mask);
    // Without a valid pixel to repeat, it still holds its fill value.
    if (!valid.values.empty() && std::ranges::max(valid.values) == 0) summary.entries.clear();
    return summary;
  }

  // Gives the invalid pixels the value 0, and declares that as no-data instead.
  void ConvertInvalidToZero() {
    if (valid.values.empty()) return;
    for (Index i = 0; i < valid.size.area(); ++i) {
      if (valid.values[i] == 0) std::fill_n(mask.bytes.view().Pixel(i), mask.bytes.channels, 0);
    }
    mask.encoding.no_data = 0;
    valid = {};
  }

  [[nodiscard]] LabelMap ToLabels(const Labeller& labeller) const {
    LabelMap labels = labeller.Apply(mask);
    IgnoreInvalid(valid, labels);
    return labels;
  }
};

// Throws Error.
[[nodiscard]] inline PartialMask ReadPartialMask(const std::filesystem::path& file,
                                                 const Page& page) {
  Decoded decoded = DecodeLabels(file, page);
  Image valid = Upright(std::move(decoded.valid), decoded.orientation);
  return {Blaming(file, [&] { return ToMask(std::move(decoded)); }), std::move(valid)};
}

}  // namespace fcnseg
