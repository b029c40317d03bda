#include "graph/dilation_holes.h"

#include <algorithm>
#include <numeric>

#include "base/numeric.h"

namespace fcnseg {
namespace {

const op::Conv* AsUnstrided3x3(const Node& node) {
  const auto* conv = node.As<op::Conv>();
  return conv != nullptr && conv->kernel == 3 && conv->stride == 1 ? conv : nullptr;
}

// The 3x3 convolutions on the path to the prediction that has the most of them.
std::vector<Value> DeepestPath(const Graph& graph) {
  std::vector<int> readers(graph.size());
  for (const Node& node : graph.nodes()) {
    if (AsUnstrided3x3(node) != nullptr) ++readers[node.inputs[0]];
  }
  constexpr int kLeastPyramidBranches = 3;
  const auto counts = [&](Value value) {
    return AsUnstrided3x3(graph[value]) != nullptr &&
           readers[graph[value].inputs[0]] < kLeastPyramidBranches;
  };
  std::vector<int> depth(graph.size());
  const auto deepest_input = [&](Value value) {
    return std::ranges::max(graph[value].DataInputs(), {}, [&](Value in) { return depth[in]; });
  };
  for (Value value = Graph::kInput + 1; value < graph.size(); ++value) {
    depth[value] = depth[deepest_input(value)] + (counts(value) ? 1 : 0);
  }
  std::vector<Value> path;
  for (Value value = graph.logits(); value != Graph::kInput; value = deepest_input(value)) {
    if (counts(value)) path.push_back(value);
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace

Coverage CoverageOf(std::span<const int> rates) {
  const Index side = 2 * std::reduce(rates.begin(), rates.end(), Index{0}) + 1;
  std::vector<bool> reached(side);
  reached[0] = true;
  for (const Index rate : rates) {
    for (Index x = side - 1; x >= rate; --x) {
      reached[x] = reached[x] || reached[x - rate] || (x >= 2 * rate && reached[x - 2 * rate]);
    }
  }
  const Index count = std::count(reached.begin(), reached.end(), true);
  return {count * count, side * side};
}

std::vector<DilationStack> FindDilationHoles(const Graph& graph) {
  std::vector<DilationStack> stacks;
  for (const Value value : DeepestPath(graph)) {
    const int rate = AsUnstrided3x3(graph[value])->dilation;
    const bool ends_rise =
        !stacks.empty() && stacks.back().rates[0] == 1 && rate <= stacks.back().rates.back();
    if (stacks.empty() || rate == 1 || ends_rise) stacks.push_back({.first = value});
    stacks.back().last = value;
    stacks.back().rates.push_back(rate);
  }
  for (DilationStack& stack : stacks) stack.coverage = CoverageOf(stack.rates);
  std::erase_if(stacks, [](const DilationStack& stack) {
    return stack.rates.size() < 2 || stack.coverage.reached == stack.coverage.field;
  });
  return stacks;
}

}  // namespace fcnseg
