#pragma once

#include "base/parallel_for.h"
#include "base/raster.h"
#include "kernels/sampling.h"

// The layers that do little arithmetic for each value.
namespace fcnseg::kernels {

// output = relu?(input * scale + shift + addend). All but the two maps are optional, and the output
// may be the memory of either input.
struct Combination {
  ConstFeatureView input;
  FeatureView output;
  const float* scale = nullptr;  // By channel; given together with `shift`.
  const float* shift = nullptr;
  ConstFeatureView addend;
  bool relu = false;
};
void Combine(const Combination& combination, ParallelFor& parallel);

// x / (1 + gain * s)^power, for the sum s of the squares of the `size` channels around x.
struct ResponseNorm {
  int size = 1;
  float gain = 0;
  float power = 0;
};
void NormaliseResponses(ConstFeatureView input, const ResponseNorm& norm, FeatureView output,
                        ParallelFor& parallel);

void Resample(ConstFeatureView input, const Sampling& sampling, FeatureView output,
              ParallelFor& parallel);

// Turns each pixel's logits into probabilities. The view must be dense.
void Softmax(FeatureView scores, ParallelFor& parallel);

// Turns the first `used` channels, taken to be at least `least`, into their logarithms. The others
// get a logit that always loses. The view must be dense.
void Logarithms(FeatureView values, float least, Index used, ParallelFor& parallel);

// The best class at each pixel. A tie goes to the lower class.
void Argmax(ConstFeatureView scores, View<Label> labels, ParallelFor& parallel);

}  // namespace fcnseg::kernels
