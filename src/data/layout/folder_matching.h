#pragma once

#include "data/dataset_yaml.h"
#include "data/layout/piles.h"
#include "data/layout/reading.h"

namespace fcnseg {

// Finds each pile of masks its images. The reading has no pairs if there are none. Throws Error if
// two piles have an equal claim.
[[nodiscard]] Reading MatchPiles(const Piles& piles, const Description& description);

}  // namespace fcnseg
