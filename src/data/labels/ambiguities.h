#pragma once

#include "data/dataset_yaml.h"
#include "data/labels/label_hints.h"
#include "data/labels/mask_survey.h"

namespace fcnseg {

// Throws Error, with a YAML file for each reading, if `table` is only one of several that the data
// allows: for duplicate class names, no-data that may be a class, and scribbles.
void RequireUnambiguousLabels(const LabelTable& table, const MaskSurvey& survey,
                              const DeclaredLabels& declared, const LabelHints& hints);

}  // namespace fcnseg
