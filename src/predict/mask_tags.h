#pragma once

#include <optional>
#include <string>

#include "image/decoded.h"
#include "schema/label_table.h"
#include "schema/training_record.h"

// What a predicted PNG says of itself: that it holds the class numbers of a table, for one picture.
namespace fcnseg {

struct MaskTags {
  std::string labels;       // As DescribeLabels gives them.
  Fingerprint picture = 0;  // 0 for a big raster, which is never held whole.
  // Only as read: the model's record, reduced to `picture`. A big raster's has every image, among
  // which its windows can be looked up; or no value, if an earlier version wrote the mask.
  std::optional<TrainingRecord> training;
};

[[nodiscard]] std::string DescribeLabels(const LabelTable& table);
// Throws Error, without a file, if the text is malformed.
[[nodiscard]] LabelTable ParseLabels(const std::string& text);

[[nodiscard]] TextTags ToText(const MaskTags& tags, const TrainingRecord& training);
// Has no value for another tool's mask.
[[nodiscard]] std::optional<MaskTags> FindMaskTags(const TextTags& text);

}  // namespace fcnseg
