#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"

// Stacked dilations can leave pixels inside their field unread (Wang et al., WACV 2018).
namespace fcnseg {

struct Coverage {
  std::int64_t reached = 0;  // The pixels of the stack's input that one output reads,
  std::int64_t field = 0;    // out of those in its square field.
};

// For 3x3 convolutions of these rates, one after another.
[[nodiscard]] Coverage CoverageOf(std::span<const int> rates);

struct DilationStack {
  Value first = 0;
  Value last = 0;
  std::vector<int> rates;
  Coverage coverage;
};

// The stacks of two or more 3x3 convolutions that leave holes. A stack is a run of rates that rises
// from 1, or all that lies between such runs. The parallel branches of a pyramid are in none.
[[nodiscard]] std::vector<DilationStack> FindDilationHoles(const Graph& graph);

}  // namespace fcnseg
