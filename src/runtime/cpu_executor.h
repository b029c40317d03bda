#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/parallel_for.h"
#include "fcnseg/compute.h"
#include "graph/executor.h"
#include "graph/weights.h"

namespace fcnseg {

// One step of a run.
struct StepTime {
  std::string layer;
  std::string kernel;
  int channels = 0;
  Size size;
  std::int64_t flops = 0;   // Of the direct way, whichever the kernel takes.
  double kernel_flops = 0;  // Of the matrix products that it does take.
  double milliseconds = 0;
};

class CpuExecutor : public Executor {
 public:
  // Of the latest run.
  [[nodiscard]] virtual std::vector<StepTime> Profile() const = 0;
};

// The CPU inference engine. It plans again when the input's size changes, and packs a layer's
// weights when an algorithm first needs them. `parallel` must outlive it, and `weights` must fit
// the graph. Running throws Error if the input would need more memory than there is.
[[nodiscard]] std::unique_ptr<CpuExecutor> MakeCpuExecutor(
    const Graph& graph, Weights weights, ParallelFor& parallel,
    Precision precision = Precision::kFloat32);

}  // namespace fcnseg
