#pragma once

#include <memory>

#include "torch/device/torch_device.h"

namespace fcnseg {

// 0 without a driver too.
[[nodiscard]] int CountGpus();

// Throws Error if there is no such GPU.
[[nodiscard]] std::shared_ptr<TorchDevice> OpenGpu(int number);

}  // namespace fcnseg
