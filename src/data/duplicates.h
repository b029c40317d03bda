#pragma once

#include <span>

#include "base/parallel_for.h"
#include "data/example.h"

namespace fcnseg {

// Warns of an image that is in two splits or has two different masks, and of near duplicates
// across splits.
void CheckDuplicates(std::span<const Example> examples, ParallelFor& parallel, Findings& findings);

}  // namespace fcnseg
