#pragma once

#include <vector>

#include "fcnseg/types.h"
#include "graph/graph.h"

namespace fcnseg {

// The size of every node's output, by Value. Throws Error if the graph cannot take `input`, or
// would not give its outputs at that size.
[[nodiscard]] std::vector<Size> InferSizes(const Graph& graph, Size input);

}  // namespace fcnseg
