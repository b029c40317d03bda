#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace fcnseg {

[[nodiscard]] std::int64_t ElementCount(const Shape& shape);

// Immutable floats in row-major order. Copies share them.
class Tensor {
 public:
  Tensor(Shape shape, std::vector<float> values);
  // `data` may point into a mapped file that it keeps open.
  Tensor(Shape shape, std::shared_ptr<const float> data);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::span<const float> values() const {
    return {data_.get(), static_cast<std::size_t>(ElementCount(shape_))};
  }
  [[nodiscard]] bool IsFinite() const;
  // The same values in another shape of as many elements.
  [[nodiscard]] Tensor Reshaped(Shape shape) const { return {std::move(shape), data_}; }

 private:
  Shape shape_;
  std::shared_ptr<const float> data_;
};

using Weights = std::map<std::string, Tensor>;

// A tensor that a graph needs. Names and layouts are PyTorch's.
struct Parameter {
  using Role = ParameterRole;

  std::string name;
  Shape shape;
  Role role = Role::kFilter;
  Value node = 0;
  Initializer initializer;

  [[nodiscard]] bool learned() const { return role != Role::kMean && role != Role::kVariance; }
};

// In the order of the op's ListParameters.
[[nodiscard]] std::vector<Parameter> ParametersOf(const Graph& graph, Value node);
[[nodiscard]] std::vector<Parameter> Parameters(const Graph& graph);

// The values of a node's parameters, in their order.
[[nodiscard]] std::vector<std::span<const float>> ValuesOf(const Graph& graph,
                                                           const Weights& weights, Value node);

// For each of `parameters` that `weights` lacks or holds in another shape, a phrase that says so.
[[nodiscard]] std::vector<std::string> FindMismatches(std::span<const Parameter> parameters,
                                                      const Weights& weights);

}  // namespace fcnseg
