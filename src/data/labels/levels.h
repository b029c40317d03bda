#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/labels/mask_survey.h"

// Clearly different grays or colors that vary by rounding between masks, with stray pixels.
namespace fcnseg {

struct Levels {
  std::vector<std::vector<MaskValue>>
      groups;  // Ascending. Each starts with its most frequent value.
  std::vector<MaskValue> strays;
};

// Has no value unless the masks' values, less the `ignored`, are such levels and at least one of
// them is a variant or a stray.
[[nodiscard]] std::optional<Levels> FindLevels(const MaskSurvey& survey, MaskReading reading,
                                               std::span<const MaskValue> ignored);

// If the table's classes are such levels, adds the variants and strays that these masks hold.
[[nodiscard]] LabelTable ExtendLevels(LabelTable table, const MaskSurvey& survey);

}  // namespace fcnseg
