#pragma once

#include "base/parallel_for.h"
#include "base/raster.h"

namespace fcnseg::kernels {

// Every window must touch the input. What lies outside it does not count.
struct PoolWindow {
  int kernel = 2;
  int stride = 2;
  int padding = 0;
};

void MaxPool(ConstFeatureView input, const PoolWindow& window, FeatureView output,
             ParallelFor& parallel);

// For a batch. An output's gradient goes to the first of its window's inputs that equals it.
struct MaxPoolBackward {
  ConstFeatureView input;
  ConstFeatureView output;
  ConstFeatureView gradient;
  PoolWindow window;
  int images = 1;
};
void MaxPoolGradient(const MaxPoolBackward& pass, FeatureView of_input, ParallelFor& parallel);

void AveragePool(ConstFeatureView input, const PoolWindow& window, FeatureView output,
                 ParallelFor& parallel);

// Each output pixel averages the input pixels that it covers, even in part.
void AdaptivePool(ConstFeatureView input, FeatureView output, ParallelFor& parallel);

}  // namespace fcnseg::kernels
