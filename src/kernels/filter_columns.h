#pragma once

#include <cmath>

#include "kernels/convolution.h"
#include "kernels/packed_layout.h"

namespace fcnseg::kernels {

// Dead channels of trained networks hold weights so small that products with them are denormal,
// which slows many CPUs a hundredfold. They become zero.
inline constexpr float kLeastWeight = 1e-25F;

[[nodiscard]] inline float ScaledWeight(float weight, float scale) {
  const float scaled = weight * scale;
  return std::abs(scaled) < kLeastWeight ? 0.0F : scaled;
}

// The scaled weights of a panel, depth x width, for each of `matrices`. That is the number of
// taps, with a row for each input channel; or 1, with those rows for one tap after another. They
// last until the thread's next call, and `spare` more panels of free memory follow them.
[[nodiscard]] Rows<float> CopyPanels(const Filter& filter, const Panel& panel, int matrices,
                                     int spare = 0);

// to[column][row] = from[row][column]. The rows of `to` are written in whole vectors.
void Transpose(Rows<const float> from, int rows, int columns, Rows<float> to);

}  // namespace fcnseg::kernels
