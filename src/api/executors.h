#pragma once

#include <memory>

#include "base/parallel_for.h"
#include "fcnseg/compute.h"
#include "graph/executor.h"
#include "modelfile/model_file.h"

namespace fcnseg {

// A program that links LibTorch says once, before any other call, how it predicts on a GPU.
using GpuExecutorMaker = std::unique_ptr<Executor> (*)(const Model&, Precision);
void UseGpuExecutors(GpuExecutorMaker make);

// With `stitch`, it shifts and stitches instead of upsampling. `parallel` must outlive it. Throws
// Error if the device cannot be used.
[[nodiscard]] std::unique_ptr<Executor> MakeExecutor(const Model& model, const Compute& compute,
                                                     ParallelFor& parallel, bool stitch = false);

}  // namespace fcnseg
