#pragma once

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// A 3x3 convolution of each channel by itself, at any stride and dilation. Channels come in whole
// lines.
[[nodiscard]] std::unique_ptr<Convolution> MakeDepthwiseConv(Filter filter);

// As FilterGradient().
void DepthwiseFilterGradient(const ConvShape& shape, int images, ConstFeatureView input,
                             ConstFeatureView gradient, float* of_filter, ParallelFor& parallel);

}  // namespace fcnseg::kernels
