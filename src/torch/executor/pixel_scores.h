#pragma once

#include <ATen/core/Tensor.h>

namespace fcnseg {

struct Truth {
  at::Tensor labels;  // images x height x width, as int16, and -1 where ignored.
  bool wants_class_sums = false;
};

// All that a loss needs of one output.
struct PixelScores {
  // Each pixel's cross-entropy, and 0 where it is ignored. For an output of presence, its logits.
  at::Tensor values;
  // If wanted: each class's probability, summed over the pixels that are not ignored.
  at::Tensor class_sums;
};

// The plain way, from logits at the labels' size.
[[nodiscard]] PixelScores ScorePixels(const at::Tensor& logits, const Truth& truth);

}  // namespace fcnseg
