#include "runtime/fusion.h"

#include <algorithm>

namespace fcnseg {

bool Convolves(const Node& node) {
  return node.As<op::Conv>() != nullptr || node.As<op::ConvTranspose>() != nullptr;
}

std::vector<Value> Layer::Reads(const Graph& graph) const {
  const auto inputs = graph[node].DataInputs();
  std::vector<Value> reads(inputs.begin(), inputs.end());
  if (addend) reads.push_back(*addend);
  return reads;
}

std::vector<Layer> Fuse(const Graph& graph, const std::vector<Value>& results) {
  // A result counts as read by the input, which takes nothing in.
  std::vector<std::vector<Value>> readers(graph.size());
  for (const Value result : results) readers[result].push_back(Graph::kInput);
  for (Value value = graph.size() - 1; value > Graph::kInput; --value) {
    if (readers[value].empty()) continue;
    for (const Value input : graph[value].DataInputs()) readers[input].push_back(value);
  }

  std::vector<bool> covered(graph.size());
  std::vector<Layer> layers;
  for (Value value = Graph::kInput + 1; value < graph.size(); ++value) {
    if (covered[value] || readers[value].empty()) continue;
    Layer layer{.node = value, .output = value};
    // Takes in the next node if it is a T, and nothing else needs the value in between.
    const auto absorb = [&]<typename T>(const T& /*op*/) {
      const std::vector<Value>& next = readers[layer.output];
      if (next.size() != 1 || covered[next[0]] || graph[next[0]].As<T>() == nullptr) return false;
      layer.output = next[0];
      covered[layer.output] = true;
      return true;
    };

    const Node& node = graph[value];
    const bool convolves = Convolves(node);
    const bool can_add = convolves || node.As<op::BatchNorm>() != nullptr;
    if (convolves && absorb(op::BatchNorm{})) layer.norm = layer.output;
    if (const Value own = layer.output; can_add && absorb(op::Add{})) {
      const std::vector<Value>& operands = graph[layer.output].inputs;
      layer.addend = operands[0] == own ? operands[1] : operands[0];
    }
    const bool combines = node.As<op::Add>() != nullptr || node.As<op::Excite>() != nullptr;
    layer.relu = (can_add || combines) && absorb(op::Relu{});
    layers.push_back(layer);
  }
  // An addend may be computed after the layer's first node, but never after its last.
  std::ranges::sort(layers, {}, &Layer::output);
  return layers;
}

}  // namespace fcnseg
