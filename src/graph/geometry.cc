#include "graph/geometry.h"

#include <algorithm>

#include "graph/weights.h"

namespace fcnseg {
namespace {

Geometry InferNodeGeometry(const Node& node, const std::vector<Geometry>& earlier) {
  Geometry input = earlier[node.inputs[0]];
  for (const Value value : node.DataInputs()) {
    input.receptive_field = std::max(input.receptive_field, earlier[value].receptive_field);
  }
  return std::visit(
      [&]<typename T>(const T& operation) {
        if constexpr (T::kSignature.elementwise) {
          return input;
        } else {
          return operation.InferGeometry(input, earlier[node.inputs.back()]);
        }
      },
      node.op);
}

}  // namespace

std::vector<Geometry> InferGeometry(const Graph& graph) {
  std::vector<Geometry> geometry(1);
  for (Value value = Graph::kInput + 1; value < graph.size(); ++value) {
    geometry.push_back(InferNodeGeometry(graph[value], geometry));
  }
  return geometry;
}

std::int64_t CountFlops(const Graph& graph, Value value, const std::vector<Size>& sizes) {
  return std::visit(
      [&]<typename T>(const T& operation) -> std::int64_t {
        if constexpr (op::HasParameters<T>) {
          return 2 * operation.CountMultiplyAdds(sizes[graph[value].inputs[0]].area(),
                                                 sizes[value].area(),
                                                 ElementCount(ParametersOf(graph, value)[0].shape));
        }
        return 0;
      },
      graph[value].op);
}

}  // namespace fcnseg
