#pragma once

#include <c10/core/Device.h>

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "fcnseg/compute.h"
#include "torch/distributed/ranks.h"

namespace at {
class Tensor;
}

namespace fcnseg {

enum class Arithmetic : std::uint8_t {
  kFloat32,
  kFloat64,
  // Convolutions in 16 bits: on a GPU in bfloat16, maps and all, and in a CPU's kernels in scaled
  // integers. Weights, statistics and the loss are in float32.
  kMixed,
};

class DeviceKernels;

// Where LibTorch computes. All that differs on a GPU is here; the base class is the CPU.
class TorchDevice {
 public:
  virtual ~TorchDevice() = default;

  [[nodiscard]] virtual c10::Device id() const { return c10::kCPU; }
  [[nodiscard]] virtual std::string Name() const;
  // What kMixed means here, or nothing if it would be no faster.
  [[nodiscard]] virtual std::string SixteenBits() const;

  // For one thread. There are none for float64, which is the plain path's alone.
  [[nodiscard]] virtual std::unique_ptr<DeviceKernels> MakeKernels(Arithmetic arithmetic) const;

  // A copy of a contiguous tensor of the host. Any thread may call this while the device computes.
  [[nodiscard]] virtual at::Tensor Upload(const at::Tensor& host) const;

  // A scalar's value after the work queued so far. Asking for it waits for no later work.
  [[nodiscard]] virtual std::future<double> Read(const at::Tensor& scalar) const;

  // A function that does `work`, or replays the kernels that it once launched. So `work` must do
  // the same each time, take all that varies from tensors that stay in place, leave its results in
  // tensors, and never copy to or from the host.
  [[nodiscard]] virtual std::function<void()> Repeatable(std::function<void()> work) const {
    return work;
  }

  // The same ranks, for sums in this device's memory. Call it once; they last as long as this.
  [[nodiscard]] virtual Ranks& Join(Ranks& hosts) { return hosts; }

  [[nodiscard]] Arithmetic ArithmeticFor(Precision precision) const {
    return precision == Precision::kFast && !SixteenBits().empty() ? Arithmetic::kMixed
                                                                   : Arithmetic::kFloat32;
  }
};

// Without a `kind`, a GPU if the build and the machine have one. The ranks of a host take its GPUs
// in order. Throws Error.
[[nodiscard]] std::shared_ptr<TorchDevice> OpenDevice(std::optional<Device> kind,
                                                      int rank_on_host = 0);

// Runs `work`. If the GPU runs out of memory, throws an Error with the remedy.
void WithinGpuMemory(const std::string& remedy, const std::function<void()>& work);

}  // namespace fcnseg
