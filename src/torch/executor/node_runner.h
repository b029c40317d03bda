#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "torch/distributed/synced_norm.h"
#include "torch/executor/network.h"

namespace fcnseg {

// One node of a pass, with all that computing it takes.
struct NodeCall {
  const std::vector<at::Tensor>& inputs;
  const std::vector<Network::Variable>& variables;
  const std::optional<TrainingPass>& training;
  Value node = 0;
  bool may_overwrite_input = false;
  bool mixed = false;  // As Network::narrows().
};

[[nodiscard]] at::Tensor RunNode(const Op& operation, const NodeCall& call);

[[nodiscard]] NormTensors NormTensorsOf(const std::vector<Network::Variable>& variables);

// Otherwise it uses the running statistics: in prediction, if its parameters are frozen, or for a
// lone value, which has no variance.
[[nodiscard]] bool NormalisesByBatch(const at::Tensor& input, const NormTensors& tensors,
                                     const std::optional<TrainingPass>& training);

}  // namespace fcnseg
