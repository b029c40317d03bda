#pragma once

#include <vector>

#include "fcnseg/types.h"

namespace fcnseg::kernels {

// An output pixel along one axis is gain * (input[low] + share * (input[high] - input[low])).
struct Tap {
  int low = 0;
  int high = 0;
  float share = 0;
  float gain = 1;  // Always positive, and so of no account to which class wins.
};

// Where each column and row of an output lies in its input. Taps never go backwards.
struct Sampling {
  std::vector<Tap> columns;
  std::vector<Tap> rows;

  // These round as PyTorch does. A `factor` of 0 stretches the input over the output; any other
  // enlarges it exactly that many times, from the top left.
  [[nodiscard]] static Sampling Bilinear(Size from, Size to, int factor = 0);
  [[nodiscard]] static Sampling Nearest(Size from, Size to, int factor = 0);
  [[nodiscard]] static Sampling BilinearCorners(Size from, Size to);
  // A transposed convolution with a bilinear kernel, which fades out past the input's edges.
  [[nodiscard]] static Sampling Transposed(Size from, int kernel, int stride);
  [[nodiscard]] static Sampling Identity(Size size);

  // Keeps `size` outputs from (`left`, `top`), repeating the last where there are too few.
  [[nodiscard]] Sampling Cropped(Size size, int left, int top) const;
};

}  // namespace fcnseg::kernels
