#pragma once

#include "data/partition.h"
#include "graph/graph.h"
#include "schema/recipe.h"
#include "torch/train/site.h"

namespace fcnseg {

// Estimates the peak resident memory of training on the CPU, and tells `observer`. Throws Error if
// the machine or its control group has less: Linux would kill the process without a message.
// `is_resumed` says that the process holds a checkpoint's tensors already.
void CheckTrainingMemory(const Graph& graph, const Recipe& recipe, PixelFormat format,
                         const Partition& partition, const Site& site, bool is_resumed,
                         Observer& observer);

}  // namespace fcnseg
