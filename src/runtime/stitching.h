#pragma once

#include <memory>

#include "base/parallel_for.h"
#include "fcnseg/compute.h"
#include "graph/executor.h"
#include "graph/weights.h"

namespace fcnseg {

// Shift-and-stitch. Instead of upsampling scores of stride f, it runs the network on f x f shifted
// copies of the input and puts each score at the centre of its field. Throws Error unless the
// network only strides on its way to scores that it then upsamples.
[[nodiscard]] std::unique_ptr<Executor> MakeStitchingExecutor(
    const Graph& graph, Weights weights, ParallelFor& parallel,
    Precision precision = Precision::kFloat32);

}  // namespace fcnseg
