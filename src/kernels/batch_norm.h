#pragma once

#include "base/parallel_for.h"
#include "base/raster.h"

// The passes of batch normalisation in training, beside Combine(). A batch is one tall map.
namespace fcnseg::kernels {

// Each channel's sum, and then each one's sum of squares.
void SumMoments(ConstFeatureView input, double* sums, ParallelFor& parallel);

// The backward pass of relu?(input * scale + shift + addend). The gradient "behind the ReLU" is
// zero where that gave zero.
struct NormBackward {
  ConstFeatureView input;
  ConstFeatureView gradient;
  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* mean = nullptr;
  bool relu = false;
};

// Each channel's sum of the gradient behind the ReLU, and then of that times (input - mean). With
// an addend, the ReLU is known only from the `output`; the gradient behind it then goes to
// `behind`.
void SumNormGradient(const NormBackward& pass, ConstFeatureView output, FeatureView behind,
                     double* sums, ParallelFor& parallel);

// of_input = scale * gradient behind the ReLU + slope * (input - mean) + offset
void NormInputGradient(const NormBackward& pass, const float* slope, const float* offset,
                       FeatureView of_input, ParallelFor& parallel);

}  // namespace fcnseg::kernels
