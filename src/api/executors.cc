#include "api/executors.h"

#include "fcnseg/error.h"
#include "runtime/cpu_executor.h"
#include "runtime/stitching.h"

namespace fcnseg {
namespace {

GpuExecutorMaker make_gpu_executor = nullptr;

}  // namespace

void UseGpuExecutors(GpuExecutorMaker make) { make_gpu_executor = make; }

std::unique_ptr<Executor> MakeExecutor(const Model& model, const Compute& compute,
                                       ParallelFor& parallel, bool stitch) {
  if (compute.device == Device::kCuda) {
    if (make_gpu_executor == nullptr) {
      throw Error({.cause = "the library cannot predict on a GPU",
                   .remedy = "Use the CPU, or the fcnseg program with --device cuda."});
    }
    if (stitch)
      throw OptionError({.cause = "--stitch runs only on the CPU", .remedy = "Use --device cpu."});
    return make_gpu_executor(model, compute.precision);
  }
  if (stitch) return MakeStitchingExecutor(model.graph, model.weights, parallel, compute.precision);
  return MakeCpuExecutor(model.graph, model.weights, parallel, compute.precision);
}

}  // namespace fcnseg
