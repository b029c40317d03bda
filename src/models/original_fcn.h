#pragma once

#include "models/architecture.h"
#include "models/layers.h"

namespace fcnseg {

// Long, Shelhamer and Darrell (CVPR 2015), Figure 3, with their layer names: FCN-32s, 16s, 8s or 4s
// by `finest_stride`. The backbone must pad the image.
void OriginalFcnHead(Graph& g, const Stages& stages, int finest_stride, int classes,
                     const Architecture& architecture);

}  // namespace fcnseg
