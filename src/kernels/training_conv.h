#pragma once

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// A convolution's three passes over a batch, with weights that are channels-last and change at
// every step. It keeps only its working memory.
class TrainingConv {
 public:
  TrainingConv(Precision precision, ParallelFor& parallel)
      : precision_(precision), parallel_(parallel) {}

  [[nodiscard]] static bool Takes(const ConvShape& shape);

  // `bias` is optional.
  void Forward(const ConvShape& shape, const float* weights, const float* bias,
               const ConvCall& call);
  // From the gradient of the output, as call.input, to that of the input.
  void InputGradient(const ConvShape& shape, const float* weights, const ConvCall& call);
  void FilterGradient(const ConvShape& shape, int images, ConstFeatureView input,
                      ConstFeatureView gradient, float* of_filter);

 private:
  void Run(const ConvShape& shape, WeightOrder order, const float* weights, const float* bias,
           const ConvCall& call);

  Precision precision_;
  ParallelFor& parallel_;
  FloatBuffer packed_;
  FloatBuffer scratch_;
};

// The convolution whose matrix is the transpose of this one's, on the same channels-last weights.
[[nodiscard]] ConvShape Transposed(ConvShape shape);

}  // namespace fcnseg::kernels
