#pragma once

#include "data/labels/label_inference.h"

namespace fcnseg {

// The model's classes, with the values that mean them in these masks. Classes go by name where both
// sides name them, so that one missing here shifts nothing; else the model's own values hold.
// Throws Error if the masks hold a named class that the model lacks.
[[nodiscard]] LabelTable TableForScoring(const LabelTable& model, const MaskSurvey& survey,
                                         const DeclaredLabels& declared, const LabelHints& hints,
                                         Observer& observer);

}  // namespace fcnseg
