#include "runtime/arena.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace fcnseg {

ArenaLayout LayOutArena(std::span<const Block> blocks) {
  // Largest first, each in the lowest gap that holds it.
  std::vector<std::size_t> order(blocks.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return blocks[i].size; });

  ArenaLayout layout{.offsets = std::vector<Index>(blocks.size())};
  const auto offset_of = [&](std::size_t i) { return layout.offsets[i]; };
  std::vector<std::size_t> placed;  // By offset.
  for (const std::size_t i : order) {
    Index offset = 0;
    for (const std::size_t other : placed) {
      if (blocks[other].last < blocks[i].first || blocks[other].first > blocks[i].last) continue;
      if (offset + blocks[i].size <= offset_of(other)) break;
      offset = std::max(offset, offset_of(other) + blocks[other].size);
    }
    layout.offsets[i] = offset;
    layout.size = std::max(layout.size, offset + blocks[i].size);
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), i);
  }
  return layout;
}

}  // namespace fcnseg
