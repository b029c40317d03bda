#pragma once

#include <memory>

#include "graph/executor.h"
#include "graph/weights.h"
#include "torch/device/torch_device.h"

namespace fcnseg {

// Predicts with LibTorch, op by op and with nothing fused. Its forks take turns.
[[nodiscard]] std::unique_ptr<Executor> MakeTorchExecutor(
    const Graph& graph, const Weights& weights, Arithmetic arithmetic = Arithmetic::kFloat32,
    std::shared_ptr<const TorchDevice> device = std::make_shared<TorchDevice>());

}  // namespace fcnseg
