#pragma once

#include <algorithm>

#include "base/parallel_for.h"
#include "base/raster.h"

namespace fcnseg::kernels {

// Calls row(arguments..., y) for each row of `map`, in pieces large enough to be worth a thread.
template <typename Row, typename... Arguments>
void ForEachRow(ConstFeatureView map, ParallelFor& parallel, Row row,
                const Arguments&... arguments) {
  constexpr Index kValuesPerPiece = 32'768;
  const Index rows = CeilDiv(kValuesPerPiece, Index{map.size.width} * map.channels);
  parallel(CeilDiv<Index>(map.size.height, rows), [&](Index piece, int /*worker*/) {
    const Index end = std::min<Index>((piece + 1) * rows, map.size.height);
    for (Index y = piece * rows; y < end; ++y) row(arguments..., static_cast<int>(y));
  });
}

}  // namespace fcnseg::kernels
