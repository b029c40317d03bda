#pragma once

#include <cstdint>

#include "graph/weights.h"

namespace fcnseg {

// `given`, plus initial values for the graph's other parameters. Each tensor depends only on the
// seed and its name.
[[nodiscard]] Weights InitialWeights(const Graph& graph, std::uint64_t seed, Weights given = {});

// The filter of a transposed convolution that computes op::Upsample.
[[nodiscard]] Tensor BilinearFilter(int channels, int kernel);

}  // namespace fcnseg
