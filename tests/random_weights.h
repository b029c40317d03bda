#pragma once

#include <utility>

#include "graph/weights.h"
#include "support.h"

namespace fcnseg::testing {

// Unlike initial weights, these leave no parameter at a value that would hide its misuse, and they
// keep activations near 1 through any depth.
inline Weights RandomWeights(const Graph& graph, Random& random) {
  using Role = Parameter::Role;
  Weights weights;
  for (const Parameter& parameter : Parameters(graph)) {
    const Index count = ElementCount(parameter.shape);
    double low = -0.2;
    double high = 0.2;
    if (parameter.role == Role::kFilter) {
      high = std::sqrt(3.5 * static_cast<double>(parameter.shape[0]) / static_cast<double>(count));
      low = -high;
    } else if (parameter.role == Role::kNormScale || parameter.role == Role::kVariance) {
      low = 0.7;
      high = 1.3;
    }
    weights.emplace(parameter.name,
                    Tensor(parameter.shape, RandomValues(count, random, low, high)));
  }
  return weights;
}

}  // namespace fcnseg::testing
