#pragma once

#include <span>
#include <vector>

#include "base/numeric.h"

namespace fcnseg {

// Memory that is in use from step `first` to step `last`, both included.
struct Block {
  Index size = 0;
  int first = 0;
  int last = 0;
};

struct ArenaLayout {
  std::vector<Index> offsets;
  Index size = 0;
};

// Places blocks so that none overlaps another that is in use at the same time. Each offset is a sum
// of sizes, and so keeps their alignment.
[[nodiscard]] ArenaLayout LayOutArena(std::span<const Block> blocks);

}  // namespace fcnseg
