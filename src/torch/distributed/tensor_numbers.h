#pragma once

#include <ATen/core/Tensor.h>

#include "torch/distributed/ranks.h"

namespace fcnseg {

// A contiguous tensor of float32 or float64, wherever its memory is.
[[nodiscard]] inline Numbers NumbersOf(const at::Tensor& tensor) {
  const auto count = static_cast<std::size_t>(tensor.numel());
  if (tensor.scalar_type() == at::kDouble) return std::span(tensor.data_ptr<double>(), count);
  return std::span(tensor.data_ptr<float>(), count);
}

}  // namespace fcnseg
