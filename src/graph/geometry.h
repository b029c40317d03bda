#pragma once

#include <cstdint>
#include <vector>

#include "fcnseg/types.h"
#include "graph/graph.h"

namespace fcnseg {

// By Value. A stretched map is taken to lie where the one that gives its size does.
[[nodiscard]] std::vector<Geometry> InferGeometry(const Graph& graph);

// Twice the multiply-adds of a node's filters or codewords. `sizes` is from InferSizes.
[[nodiscard]] std::int64_t CountFlops(const Graph& graph, Value value,
                                      const std::vector<Size>& sizes);

}  // namespace fcnseg
