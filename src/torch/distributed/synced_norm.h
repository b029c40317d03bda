#pragma once

#include <ATen/core/Tensor.h>

#include "graph/ops.h"
#include "torch/distributed/ranks.h"

namespace fcnseg {

struct NormTensors {
  at::Tensor scale;
  at::Tensor shift;
  at::Tensor running_mean;
  at::Tensor running_variance;
};

// Batch normalisation in training, as if the ranks' inputs were one batch; they may differ in
// number. The gradients of scale and shift are this rank's part of their sums.
[[nodiscard]] at::Tensor SyncedBatchNorm(const at::Tensor& input, const NormTensors& tensors,
                                         const op::BatchNorm& norm, Ranks& ranks);

}  // namespace fcnseg
