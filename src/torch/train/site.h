#pragma once

#include <memory>

#include "torch/device/torch_device.h"

namespace fcnseg {

// Where a process trains, and with which others.
struct Site {
  std::shared_ptr<const TorchDevice> device;
  Ranks& ranks;
  Ranks& device_ranks;  // The same, for sums in the device's memory.
  Arithmetic arithmetic = Arithmetic::kFloat32;
  int threads = 1;
};

}  // namespace fcnseg
