#pragma once

#include "data/labels/mask_survey.h"

namespace fcnseg {

// Whether the classes other than `unlabeled` look like strokes drawn across regions. They are all
// thin, as cracks and vessels are, but unlike those, one of them is invisible in the images.
// Decodes a few masks, and their images only if the classes are thin.
[[nodiscard]] bool AreScribbles(const LabelTable& table, Label unlabeled, const MaskSurvey& survey);

}  // namespace fcnseg
