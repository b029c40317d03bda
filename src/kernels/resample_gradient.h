#pragma once

#include <functional>

#include "base/parallel_for.h"
#include "base/raster.h"
#include "kernels/packed_layout.h"
#include "kernels/sampling.h"

namespace fcnseg::kernels {

// The adjoint of Resample(), for a batch.
void ResampleGradient(ConstFeatureView gradient, const Sampling& sampling, int images,
                      FeatureView of_input, ParallelFor& parallel);

// Its vertical half. across(image, y, columns) adds output row y's gradient to `columns`, which has
// a row of whole lines for each column of the input, and starts at zero. It may be called twice.
void GatherRowGradients(const Sampling& sampling, int images, FeatureView of_input,
                        ParallelFor& parallel,
                        const std::function<void(Index, int, Rows<float>)>& across);

}  // namespace fcnseg::kernels
