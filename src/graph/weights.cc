#include "graph/weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace fcnseg {

std::int64_t ElementCount(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Tensor::Tensor(Shape shape, std::vector<float> values) : shape_(std::move(shape)) {
  const auto owner = std::make_shared<const std::vector<float>>(std::move(values));
  data_ = {owner, owner->data()};
}

Tensor::Tensor(Shape shape, std::shared_ptr<const float> data)
    : shape_(std::move(shape)), data_(std::move(data)) {}

bool Tensor::IsFinite() const {
  return std::ranges::all_of(values(), [](float value) { return std::isfinite(value); });
}

std::vector<Parameter> ParametersOf(const Graph& graph, Value node) {
  const Node& owner = graph[node];
  std::vector<Parameter> parameters;
  std::visit(
      [&]<typename T>(const T& operation) {
        static_assert(op::HasParameters<T> || !requires { &T::ListParameters; });
        if constexpr (op::HasParameters<T>) {
          for (op::ParameterSpec& spec : operation.ListParameters(graph[owner.inputs[0]].channels,
                                                                  graph.GetInitialization(node))) {
            parameters.push_back({fmt::format("{}.{}", owner.name, spec.suffix),
                                  std::move(spec.shape), spec.role, node, spec.initializer});
          }
        }
      },
      owner.op);
  return parameters;
}

std::vector<Parameter> Parameters(const Graph& graph) {
  std::vector<Parameter> all;
  for (Value node = 0; node < graph.size(); ++node) {
    for (Parameter& parameter : ParametersOf(graph, node)) all.push_back(std::move(parameter));
  }
  return all;
}

std::vector<std::span<const float>> ValuesOf(const Graph& graph, const Weights& weights,
                                             Value node) {
  std::vector<std::span<const float>> values;
  for (const Parameter& parameter : ParametersOf(graph, node)) {
    values.push_back(weights.at(parameter.name).values());
  }
  return values;
}

std::vector<std::string> FindMismatches(std::span<const Parameter> parameters,
                                        const Weights& weights) {
  std::vector<std::string> mismatches;
  for (const Parameter& parameter : parameters) {
    const auto found = weights.find(parameter.name);
    if (found == weights.end()) {
      mismatches.push_back(parameter.name + " is missing");
    } else if (found->second.shape() != parameter.shape) {
      mismatches.push_back(fmt::format("{} has shape {} instead of {}", parameter.name,
                                       found->second.shape(), parameter.shape));
    }
  }
  return mismatches;
}

}  // namespace fcnseg
