#pragma once

#include "torch/executor/pixel_scores.h"
#include "torch/fused/device_kernels.h"

// A device's kernels under autograd. They must outlive the backward pass.
namespace fcnseg::fused {

// `bias` may be undefined.
[[nodiscard]] at::Tensor Convolve(DeviceKernels& kernels, const kernels::ConvShape& shape,
                                  const at::Tensor& input, const at::Tensor& filter,
                                  const at::Tensor& bias, Size output);

struct NormCall {
  at::Tensor input;
  at::Tensor addend;  // May be undefined.
  bool relu = false;
  bool by_batch = false;
  Ranks* ranks = nullptr;  // If there are others. As in SyncedBatchNorm().
};
[[nodiscard]] at::Tensor Normalise(DeviceKernels& kernels, const NormCall& call,
                                   const NormTensors& tensors, const op::BatchNorm& op);

[[nodiscard]] at::Tensor MaxPool(DeviceKernels& kernels, const at::Tensor& input,
                                 const op::MaxPool& pool, Size output);

[[nodiscard]] at::Tensor Resample(DeviceKernels& kernels, const at::Tensor& input,
                                  const kernels::Sampling& sampling);

// Of the resampled scores.
[[nodiscard]] PixelScores ScorePixels(DeviceKernels& kernels, const at::Tensor& scores,
                                      const kernels::Sampling& sampling, const Truth& truth);

}  // namespace fcnseg::fused
