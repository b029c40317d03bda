#pragma once

#include <optional>
#include <span>

#include "data/labels/mask_survey.h"
#include "fcnseg/observer.h"

namespace fcnseg {

// For a `model` table with decoded_samples: the table that gives these masks the labels that its
// training gave them, with the `ignored` values void too. Has no value if stored and decoded
// samples are the same here, or if the table does not fit the decoded ones. Throws Error if only
// some masks are inverted, since no table reproduces that.
[[nodiscard]] std::optional<LabelTable> ConvertDecodedSamples(const LabelTable& model,
                                                              const MaskSurvey& survey,
                                                              std::span<const MaskValue> ignored,
                                                              Observer& observer);

// Whether such a table's training saw 255 less each sample of this mask.
[[nodiscard]] bool WasReadInverted(const LabelTable& model, const MaskSummary& mask);

}  // namespace fcnseg
