#pragma once

#include "interop/checkpoint.h"

// The containers around pickles. Both functions throw std::invalid_argument.
namespace fcnseg {

// What torch.save has written since PyTorch 1.6.
[[nodiscard]] Checkpoint ParseTorchZip(const SharedBytes& file);

// What it wrote before, or else a single pickle of NumPy's arrays, as Paddle writes.
[[nodiscard]] Checkpoint ParsePickles(const SharedBytes& file);

}  // namespace fcnseg
