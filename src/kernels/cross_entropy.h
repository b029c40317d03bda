#pragma once

#include "base/parallel_for.h"
#include "base/raster.h"
#include "kernels/sampling.h"

// Upsampling, softmax and cross-entropy in one, so that scores never exist at full size.
namespace fcnseg::kernels {

// Labels, and all that is given by pixel, are images x the sampling's rows x its columns.
struct ScoredBatch {
  ConstFeatureView scores;
  const Sampling& sampling;
  int images = 1;
  const Label* labels = nullptr;
};

// Gives each pixel's loss and the logarithm of its softmax's divisor, both 0 where it is ignored.
// `class_sums` is optional: each class's probability, summed over the other pixels.
void CrossEntropy(const ScoredBatch& batch, float* losses, float* log_divisors, float* class_sums,
                  ParallelFor& parallel);

struct CrossEntropyGradients {
  const float* log_divisors = nullptr;
  const float* of_losses = nullptr;
  const float* of_class_sums = nullptr;  // Optional.
};
void CrossEntropyGradient(const ScoredBatch& batch, const CrossEntropyGradients& gradients,
                          FeatureView of_scores, ParallelFor& parallel);

}  // namespace fcnseg::kernels
