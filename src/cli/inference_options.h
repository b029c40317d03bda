#pragma once

#include "cli/command.h"
#include "fcnseg/inference.h"

namespace fcnseg::cli {

// The options that eval and predict share.
void DefineInference(Command& command, Inference& inference);

}  // namespace fcnseg::cli
