#pragma once

#include <vector>

#include "torch/executor/network.h"
#include "torch/train/optimizer.h"

namespace fcnseg {

[[nodiscard]] bool IsFrozen(const Parameter& parameter, const Recipe& recipe);

// Takes the gradients from the tensors that the recipe freezes, and groups the other learned ones
// by their learning rate and weight decay.
[[nodiscard]] std::vector<ParameterGroup> FreezeAndGroup(const Network& network,
                                                         const Recipe& recipe);

}  // namespace fcnseg
