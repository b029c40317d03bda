#pragma once

#include <memory>

#include "torch/fused/device_kernels.h"

namespace fcnseg {

// For maps of float32 or bfloat16. Of convolutions it takes only depthwise ones, and leaves the
// others to cuDNN.
[[nodiscard]] std::unique_ptr<DeviceKernels> MakeCudaKernels();

}  // namespace fcnseg
