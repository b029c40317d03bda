#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

// Whose way of resizing images, joining views and averaging scores to follow.
enum class Protocol : std::uint8_t { kFcnseg, kTorchvision, kMmsegmentation, kPaddleSeg24 };

// Reads "fcnseg", "torchvision", "mmsegmentation" or "paddleseg-2.4". Throws OptionError.
[[nodiscard]] Protocol ParseProtocol(std::string_view name);
[[nodiscard]] std::string ToString(Protocol protocol);

// How the network looks at an image.
struct Inference {
  std::optional<Size> size;  // Replaces the model's working resolution.

  // Test-time augmentation: probabilities are averaged over every scale with every flip.
  bool flip = false;
  bool flip_vertical = false;
  std::vector<double> scales = {1.0};

  // The published sliding window. The stride is two thirds of the window by default.
  std::optional<Size> window;
  std::optional<Size> stride;

  Protocol protocol = Protocol::kFcnseg;
  bool refine = false;  // Draw the borders of classes to the image's edges.

  // An image whose maps would take more is predicted in tiles that take a fifth. 0 never tiles.
  int memory_mb = 4000;

  bool operator==(const Inference&) const = default;
};

}  // namespace fcnseg
