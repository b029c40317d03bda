#pragma once

#include "data/partition.h"
#include "modelfile/model_file.h"
#include "schema/recipe.h"
#include "torch/train/site.h"

namespace fcnseg {

// The model before its first step. Throws Error if the recipe does not fit it, the data or the
// memory.
[[nodiscard]] Model InitialModel(const Recipe& recipe, const Dataset& dataset,
                                 const Partition& partition, const Site& site,
                                 ParallelFor& parallel, Observer& observer);

}  // namespace fcnseg
