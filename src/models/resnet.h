#pragma once

#include <array>
#include <cstdint>

#include "models/architecture.h"
#include "models/layers.h"

namespace fcnseg {

enum class ResNetKind : std::uint8_t {
  kPlain,  // A 7x7 stem.
  kV1c,    // Three 3x3 layers of 32, 32 and 64 channels instead.
  kV1s,    // Three of 64, 64 and 128.
  kVd,     // As kV1c. Shortcuts average instead of striding, and a stage has one rate throughout.
};

struct ResNetLayout {
  bool bottleneck = false;
  std::array<int, 4> depths{};
  ResNetKind kind = ResNetKind::kPlain;
};

// He et al. (CVPR 2016), with torchvision's names and its placing of strides. Below an output
// stride of 32, the last stages dilate instead of striding.
Stages ResNet(Graph& g, const ResNetLayout& layout, const Architecture& architecture);

}  // namespace fcnseg
