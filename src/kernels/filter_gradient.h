#pragma once

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// A batch's input to a convolution that is not transposed, and the gradient of its output.
struct FilterGradientCall {
  ConvShape shape;
  int images = 1;
  ConstFeatureView input;
  ConstFeatureView gradient;
  float* of_filter = nullptr;  // The result, channels-last.
};

// Whether FilterGradient() can take the shape with ConvAlgorithm::kGemm.
[[nodiscard]] bool HasFilterGradient(const ConvShape& shape);

// The sum, over pixels or Winograd's tiles, of the outer products of the gradient and the input.
// Its rounding depends on the number of workers, but not on their timing.
void FilterGradient(const ConvMethod& method, const FilterGradientCall& call, FloatBuffer& scratch,
                    ParallelFor& parallel);

}  // namespace fcnseg::kernels
