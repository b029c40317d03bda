#pragma once

#include <functional>
#include <memory>

#include "torch/executor/network.h"
#include "torch/fused/device_kernels.h"

namespace fcnseg {

// A network that predicts on a device, and leaves its results there. An input is one preprocessed
// image, 1 x height x width x channels, on the host or the device.
class TorchInference {
 public:
  TorchInference(const Graph& graph, const Weights& weights, Arithmetic arithmetic,
                 std::shared_ptr<const TorchDevice> device);
  TorchInference(const TorchInference&) = delete;
  TorchInference& operator=(const TorchInference&) = delete;

  // 1 x classes x height x width, good until the next call.
  [[nodiscard]] at::Tensor Logits(const at::Tensor& input);

  // As Executor::Labels: int64, height x width.
  [[nodiscard]] at::Tensor Labels(const at::Tensor& input, Size size);

 private:
  std::shared_ptr<const TorchDevice> device_;
  std::unique_ptr<DeviceKernels> kernels_;
  Network network_;
  at::Tensor input_;
  at::Tensor logits_;
  std::function<void()> run_;  // From input_ to logits_, while the size stays the same.
};

}  // namespace fcnseg
