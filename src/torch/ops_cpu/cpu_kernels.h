#pragma once

#include <memory>

#include "torch/fused/device_kernels.h"

namespace fcnseg {

// src/kernels, on LibTorch's tensors and threads.
[[nodiscard]] std::unique_ptr<DeviceKernels> MakeCpuKernels(Precision precision);

}  // namespace fcnseg
