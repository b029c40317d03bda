#pragma once

#include <vector>

#include "base/parallel_for.h"
#include "data/pair.h"

namespace fcnseg {

// Replaces each pair of TIFF stacks by a pair for each page.
[[nodiscard]] std::vector<Pair> ExpandStacks(std::vector<Pair> pairs, ParallelFor& parallel,
                                             Findings& findings);

}  // namespace fcnseg
