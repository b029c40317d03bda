#pragma once

#include <span>
#include <string>

#include "data/dataset_yaml.h"
#include "data/labels/label_hints.h"
#include "data/labels/mask_survey.h"
#include "fcnseg/observer.h"

namespace fcnseg {

// One table for all the masks: from what was declared, else from what the data says of itself, else
// from what the masks hold. Notes each reading that it chose. Throws Error where the masks leave it
// unclear. docs/labels.md has the rules.
[[nodiscard]] LabelTable InferLabels(const MaskSurvey& survey, const DeclaredLabels& declared,
                                     const LabelHints& hints, Observer& observer);

// InferLabels without RequireUnambiguousLabels, for data whose ambiguities a model's table decides.
[[nodiscard]] LabelTable InferDefaultLabels(const MaskSurvey& survey,
                                            const DeclaredLabels& declared, const LabelHints& hints,
                                            Observer& observer);

// The declared values, with those of any of the data's `own` classes that they name. Throws Error.
[[nodiscard]] std::vector<MaskValue> Resolve(const DeclaredValues& declared,
                                             const std::filesystem::path& file,
                                             const MaskSurvey& survey,
                                             const std::optional<LabelTable>& own);

// Background and the named classes. The others become background, and void stays void. Throws
// OptionError for a name that the table lacks.
[[nodiscard]] LabelTable KeepOnly(const LabelTable& table, std::span<const std::string> names);

}  // namespace fcnseg
