#pragma once

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// A transposed convolution in two stages: one matrix product gives what each input pixel adds at
// each tap, and then each output pixel sums the few that land on it.
[[nodiscard]] std::unique_ptr<Convolution> MakeTransposedConv(Filter filter, Arithmetic arithmetic);

}  // namespace fcnseg::kernels
