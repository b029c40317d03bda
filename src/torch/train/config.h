#pragma once

#include "torch/train/checkpoint.h"

namespace fcnseg {

// The options' data and settings, with their gaps filled from the config file, be it ours or
// PaddleSeg's. Throws Error.
[[nodiscard]] Request ApplyConfig(const TrainOptions& options, int ranks, Observer& observer);

}  // namespace fcnseg
