#pragma once

#include <string>
#include <vector>

#include "data/labels/mask_survey.h"
#include "fcnseg/observer.h"

namespace fcnseg {

// Classes for the values that the masks hold, in their order.
struct ValueRequest {
  std::filesystem::path file;      // Where the names come from.
  std::vector<std::string> names;  // If empty, names are made from the values.
  std::vector<MaskValue> ignore;
};

// Notes each reading that it chose. Throws Error where the masks leave it unclear. The classes have
// no colours yet.
[[nodiscard]] LabelTable InferFromValues(const MaskSurvey& survey, const ValueRequest& request,
                                         Observer& observer);

}  // namespace fcnseg
