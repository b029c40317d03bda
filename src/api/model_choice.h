#pragma once

#include "fcnseg/info.h"
#include "modelfile/model_file.h"

namespace fcnseg {

// A network of the catalog comes with numbered classes, and no weights.
[[nodiscard]] Model Resolve(const ModelChoice& choice, Observer& observer);

}  // namespace fcnseg
