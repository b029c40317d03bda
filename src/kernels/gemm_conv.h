#pragma once

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// Any convolution of one group that is not transposed, as a matrix product with each output's patch
// of input. A 1x1 convolution reads the input where it lies.
[[nodiscard]] std::unique_ptr<Convolution> MakeGemmConv(Filter filter, Arithmetic arithmetic);

// Whether, along an axis of `length` inputs, a tap reads more than padding for the outputs from
// `first` to `last`. Those that do not are left out.
[[nodiscard]] bool TapMeetsInput(const ConvShape& shape, int tap, Index first, Index last,
                                 int length);

}  // namespace fcnseg::kernels
