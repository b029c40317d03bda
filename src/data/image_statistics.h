#pragma once

#include <span>

#include "base/parallel_for.h"
#include "data/example.h"
#include "schema/preprocessing.h"

namespace fcnseg {

// What the starting weights expect, if that suits the format. Otherwise each band is scaled by its
// mean and deviation over up to 200 of the examples, to the spread that the weights are used to.
[[nodiscard]] Preprocessing FitPreprocessing(const Preprocessing& expected,
                                             std::span<const Example> examples, PixelFormat format,
                                             ParallelFor& parallel);

}  // namespace fcnseg
