#pragma once

#include "graph/graph.h"

namespace fcnseg {

// The same function with less arithmetic, for a network that starts by padding widely, as the
// original FCN does. Far from the image and from the edge, the rows of such a border are all alike.
// The early stages keep only as many as they need, and Widen puts the others back. `graph` must
// come from ForPrediction.
[[nodiscard]] Graph WithNarrowPadding(const Graph& graph);

}  // namespace fcnseg
