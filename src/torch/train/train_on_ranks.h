#pragma once

#include "fcnseg/train.h"
#include "torch/distributed/ranks.h"

namespace fcnseg {

// Train(), which all ranks call alike. Only the leader writes files, tells the observer and has a
// true result. Several ranks throw Cancelled together or not at all; after any other exception the
// process must exit, or the others wait for ever.
[[nodiscard]] TrainResult TrainOnRanks(const TrainOptions& options, Ranks& ranks,
                                       Observer& observer);

}  // namespace fcnseg
