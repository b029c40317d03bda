#pragma once

#include <span>

#include "base/parallel_for.h"
#include "data/example.h"

namespace fcnseg {

// The channel count and sample depth of most examples. An image that cannot be converted to that
// format, or whose samples are on another scale than most, is added to the errors.
[[nodiscard]] PixelFormat ChooseFormat(std::span<const Example> examples, ParallelFor& parallel,
                                       Findings& findings);

// Adds an error for each image whose samples are not on `scale`. A raster is judged by all its
// windows together, since one may hold only cloud or water.
void CheckSampleScales(std::span<const Example> examples, SampleScale scale, Findings& findings);

}  // namespace fcnseg
