#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fcnseg/types.h"
#include "schema/pixel_format.h"

namespace fcnseg {

// The size at which the network sees an image.
struct WorkingResolution {
  enum class Rule : std::uint8_t {
    kScale,      // Both sides times `value`: for pixels that have a physical size.
    kLongSide,   // The longer side becomes `value` pixels: for photos of mixed sizes.
    kShortSide,  // The shorter side does, unless the longer would pass kMaxAspect times that.
  };
  static constexpr int kMaxAspect = 4;

  Rule rule = Rule::kScale;
  double value = 1;
  bool enlarges = true;  // Otherwise a smaller image keeps its size.

  // Keeps the aspect ratio. `zoom` is a further factor, for augmentation.
  [[nodiscard]] Size For(Size image, double zoom = 1) const;
  [[nodiscard]] std::string ToString() const;
  bool operator==(const WorkingResolution&) const = default;
};

// Network channel c is (image channel channel_order[c] - mean[c]) / deviation[c], for RGB images
// with values from 0 to 255. The defaults are ImageNet's.
struct Preprocessing {
  WorkingResolution resolution;
  std::vector<int> channel_order = {0, 1, 2};
  std::vector<float> mean = {123.675F, 116.28F, 103.53F};
  std::vector<float> deviation = {58.395F, 57.12F, 57.375F};
  // Images have 16-bit or float samples, and the mean and deviation are in their units.
  bool wide_samples = false;

  [[nodiscard]] PixelFormat format() const;
  bool operator==(const Preprocessing&) const = default;
};

// As in "(BGR - [104.007, 116.669, 122.679]) / [1, 1, 1]".
[[nodiscard]] std::string DescribeNormalisation(const Preprocessing& preprocessing);

// `size` times `factor`, each side rounded half up to at least 1.
[[nodiscard]] Size Scaled(Size size, double factor);

}  // namespace fcnseg
