#include "graph/padding.h"

#include <algorithm>
#include <vector>

#include "base/numeric.h"

namespace fcnseg {
namespace {

// Rows [begin, end), counted from either edge of a map, that are alike whatever the image's size.
struct Run {
  int begin = 0;
  int end = 0;

  // At the far edge, rounding the size takes up to a stride off the padding, or if up may add it.
  [[nodiscard]] Run After(int extent, int stride, int padding, bool rounds_up) const {
    const int slack = stride - 1;
    const int reach = end + padding - slack - extent;
    return {CeilDiv(begin + padding + (rounds_up ? slack : 0), stride),
            reach < 0 ? 0 : reach / stride + 1};
  }
};

// The layers up to a pool.
struct Stage {
  Value pool = 0;
  int stride = 1;
  Run run;

  // Of the run's rows after the pool, one must stay.
  [[nodiscard]] int spare() const { return run.end - run.begin - 1; }
};

// The stages of the plain chain that starts at node 1, for as long as they have rows to spare.
std::vector<Stage> FindStages(const Graph& graph) {
  std::vector<int> readers(graph.size());
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.DataInputs()) ++readers[input];
  }
  std::vector<Stage> stages;
  Stage stage;
  for (Value value = 1; value < graph.logits(); ++value) {
    const Node& node = graph[value];
    if (node.inputs != std::vector{value - 1} || readers[value - 1] != 1) break;
    if (const auto* conv = node.As<op::Conv>()) {
      if (value == 1) stage.run = {0, conv->padding};
      stage.run =
          stage.run.After(conv->extent(), conv->stride, value == 1 ? 0 : conv->padding, false);
      stage.stride *= conv->stride;
    } else if (const auto* pool = node.As<op::MaxPool>()) {
      stage = {value, stage.stride * pool->stride,
               stage.run.After(pool->kernel, pool->stride, pool->padding, pool->ceil_mode)};
      if (stage.spare() <= 0) break;
      stages.push_back(stage);
      stage.stride = 1;
    } else if (node.As<op::Relu>() == nullptr && node.As<op::BatchNorm>() == nullptr) {
      break;
    }
    if (stage.spare() <= 0) break;
  }
  return stages;
}

// Whether a later node takes its size from a map that would be narrower.
bool SizeIsNeeded(const Graph& graph, Value last_narrow) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return node.inputs.size() > node.DataInputs().size() && node.inputs.back() != Graph::kInput &&
           node.inputs.back() < last_narrow;
  });
}

}  // namespace

Graph WithNarrowPadding(const Graph& graph) {
  const std::vector<Stage> stages = FindStages(graph);
  if (stages.empty() || SizeIsNeeded(graph, stages.back().pool)) return graph;
  const auto removed_before = [&](auto stage) {
    return stage == stages.end() ? 0 : stage->spare() * stage->stride;
  };

  Graph narrow(graph[Graph::kInput].channels);
  std::vector<Value> moved_to = {Graph::kInput};
  auto stage = stages.begin();
  for (Value value = 1; value < graph.size(); ++value) {
    Node node = graph[value];
    for (Value& input : node.inputs) input = moved_to[input];
    if (value == 1) std::get<op::Conv>(node.op).padding -= removed_before(stage);
    moved_to.push_back(narrow.Append(node.name, node.op, node.inputs));
    if (stage == stages.end() || stage->pool != value) continue;
    const op::Widen widen{stage->run.begin, stage->spare() - removed_before(stage + 1)};
    moved_to.back() = narrow.Apply(moved_to.back(), widen);
    ++stage;
  }
  narrow.AddOutput({moved_to[graph.logits()]});
  return narrow;
}

}  // namespace fcnseg
