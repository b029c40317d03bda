#pragma once

#include <span>

#include "data/dataset_yaml.h"
#include "data/layout/reading.h"
#include "schema/label_table.h"

namespace fcnseg {

// The table of pairs whose labels are names: shapes, or one mask file for each class. It has the
// `listed` classes and then the others alphabetically, after a class "background" unless a model's
// draft or `description` names another background. Sets the mask values in `pairs`. Throws Error.
[[nodiscard]] LabelTable NumberDrawnClasses(std::span<const DrawnClass> listed,
                                            std::span<Pair> pairs, const Description& description,
                                            Findings& findings);

}  // namespace fcnseg
