#pragma once

#include <functional>

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// oneDNN's direct convolution and ReLU, on dense maps: the yardstick for ours. It compiles for each
// new size, and packs the weights for each new layout. Its arguments must outlive it.
[[nodiscard]] std::function<void(const ConvCall&)> OneDnnConv(const Filter& filter,
                                                              ParallelFor& parallel);

}  // namespace fcnseg::kernels
