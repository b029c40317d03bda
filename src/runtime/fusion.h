#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace fcnseg {

[[nodiscard]] bool Convolves(const Node& node);

// A node, and those after it that its kernel computes in the same pass.
struct Layer {
  Value node = 0;
  std::optional<Value> norm;    // A BatchNorm to fold into a convolution.
  std::optional<Value> addend;  // The other operand of an Add.
  bool relu = false;
  Value output = 0;  // The last node that it covers.

  // Every value that it reads.
  [[nodiscard]] std::vector<Value> Reads(const Graph& graph) const;
};

// Covers the nodes that `results` need with layers, in an order in which they can run. A
// convolution takes in a BatchNorm, an Add and a Relu, in that order; a BatchNorm the last two; an
// Add or an Excite the last.
[[nodiscard]] std::vector<Layer> Fuse(const Graph& graph, const std::vector<Value>& results);

}  // namespace fcnseg
