#pragma once

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// A convolution of one group and stride 1, with any dilation, by Winograd's F(tile x tile,
// kernel x kernel). Channels come in whole lines.
[[nodiscard]] std::unique_ptr<Convolution> MakeWinogradConv(Filter filter, int tile,
                                                            Arithmetic arithmetic);

}  // namespace fcnseg::kernels
