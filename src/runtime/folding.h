#pragma once

#include <vector>

#include "graph/weights.h"
#include "kernels/convolution.h"
#include "runtime/fusion.h"

namespace fcnseg {

// What a BatchNorm does to each channel in prediction.
struct Affine {
  std::vector<float> scale;
  std::vector<float> shift;
};

[[nodiscard]] Affine FoldNorm(const Graph& graph, const Weights& weights, Value norm);

[[nodiscard]] kernels::ConvShape ConvShapeOf(const Graph& graph, Value value);

// The filter of a convolving layer, its BatchNorm included. It points into `weights`.
[[nodiscard]] kernels::Filter FoldFilter(const Graph& graph, const Weights& weights,
                                         const Layer& layer);

}  // namespace fcnseg
