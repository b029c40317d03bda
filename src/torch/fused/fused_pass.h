#pragma once

#include <vector>

#include "torch/executor/network.h"

namespace fcnseg {

// As Network::Forward, but on a device's kernels and with layers fused. Gives the values of
// `results`, in the type that each was computed in.
[[nodiscard]] std::vector<at::Tensor> RunFused(const Network& network, DeviceKernels& kernels,
                                               const at::Tensor& images,
                                               const std::vector<Value>& results,
                                               const std::optional<TrainingPass>& training);

// The logits alone, in float32.
[[nodiscard]] at::Tensor PredictFused(const Network& network, DeviceKernels& kernels,
                                      const at::Tensor& images);

// As Network::Score. No output's logits are ever made at full size.
[[nodiscard]] std::vector<PixelScores> ScoreFused(const Network& network, DeviceKernels& kernels,
                                                  const at::Tensor& images, const Truth& truth,
                                                  const TrainingPass& training);

}  // namespace fcnseg
