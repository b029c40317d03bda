#pragma once

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// As MakeWinogradConv, for weights that are used once. Transformed, a large filter would be written
// to main memory and read back, so this packs nothing: it transforms a small part at a time, and
// multiplies all the tiles with that while it is in cache.
[[nodiscard]] std::unique_ptr<Convolution> MakeStreamedWinograd(Filter filter, int tile,
                                                                Arithmetic arithmetic);

// The filter is transformed anew for each block of at most this many tiles.
inline constexpr Index kMostStreamedTiles = 256;

}  // namespace fcnseg::kernels
