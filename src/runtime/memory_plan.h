#pragma once

#include <span>
#include <vector>

#include "base/numeric.h"
#include "fcnseg/types.h"
#include "runtime/fusion.h"

namespace fcnseg {

// Where each layer's output lies in one arena, in floats.
struct MemoryPlan {
  struct Place {
    Index offset = 0;
    Index stride = 0;  // From one pixel to the next.
  };
  std::vector<Place> places;   // By Value.
  std::vector<Index> passing;  // By layer.
  Index floats = 0;
};

// Memory is reused once its last reader has run; the last layer's output stays. The parts of a
// Concat are written straight into it, and a layer overwrites an addend that no later one reads.
// `passing` gives the floats, in whole lines, that each layer needs only while it runs.
[[nodiscard]] MemoryPlan PlanMemory(const Graph& graph, std::span<const Layer> layers,
                                    std::span<const Size> sizes,
                                    std::span<const Index> passing = {});

}  // namespace fcnseg
