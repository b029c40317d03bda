#pragma once

#include <span>

#include "graph/graph.h"
#include "kernels/sampling.h"

// Resize, Upsample, Widen and Crop, which one kernel runs.
namespace fcnseg {

[[nodiscard]] bool Resamples(const Node& node);

// The value that `value` is a resampling of, looking through a crop and then one other; or itself.
[[nodiscard]] Value BeforeResampling(const Graph& graph, Value value);

// From `source` to `value`, where `source` is its input or BeforeResampling(graph, value).
[[nodiscard]] kernels::Sampling SamplingBetween(const Graph& graph, Value source, Value value,
                                                std::span<const Size> sizes);

}  // namespace fcnseg
