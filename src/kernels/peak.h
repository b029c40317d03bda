#pragma once

#include "base/parallel_for.h"

namespace fcnseg::kernels {

// The GFLOP/s of float multiply-adds that touch no memory, on all workers: the limit of a direct
// convolution. It takes some 30 ms.
[[nodiscard]] double MeasurePeak(ParallelFor& parallel);

}  // namespace fcnseg::kernels
