#pragma once

#include <functional>
#include <vector>

#include "base/parallel_for.h"
#include "base/raster.h"
#include "graph/weights.h"
#include "runtime/fusion.h"
#include "runtime/packed_filter.h"

namespace fcnseg {

// What the steps of one plan work on.
struct Workspace {
  const Graph& graph;
  const Weights& weights;
  ParallelFor& parallel;
  std::vector<Size> sizes;         // By Value.
  std::vector<FeatureView> views;  // By Value; the input's is not among them.
  ConstFeatureView input;
  FloatBuffer scratch;

  [[nodiscard]] ConstFeatureView Read(Value value) const {
    return value == Graph::kInput ? input : views[value];
  }
};

// Runs one layer. The workspace, the layer and the filter must outlive it.
using Step = std::function<void()>;

[[nodiscard]] Step MakeConvolutionStep(Workspace& work, const Layer& layer, PackedFilter& filter,
                                       float* passing);
// For a layer that does not convolve.
[[nodiscard]] Step MakeStep(Workspace& work, const Layer& layer);

}  // namespace fcnseg
