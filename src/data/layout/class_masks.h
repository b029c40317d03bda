#pragma once

#include <span>
#include <vector>

#include "data/dataset_yaml.h"
#include "data/layout/rivalry.h"

namespace fcnseg {

// If each mask file of `matches` marks one class, which its directory or its stem names, returns
// matches with one pair for each image. Otherwise returns none. Throws Error if the files may
// equally be something else, such as several annotators' masks, and `description` does not say.
[[nodiscard]] std::vector<Match> MergeClassMasks(std::span<const Match> matches,
                                                 const Description& description);

}  // namespace fcnseg
