#pragma once

#include "base/parallel_for.h"
#include "base/raster.h"
#include "kernels/sampling.h"

namespace fcnseg::kernels {

// The best class at each pixel of the resampled scores, which are never built. A tie goes to the
// lower class. `labels` must be dense; `winners` is scratch memory.
void ResampleArgmax(ConstFeatureView scores, const Sampling& sampling, View<Label> labels,
                    LabelMap& winners, ParallelFor& parallel);

}  // namespace fcnseg::kernels
