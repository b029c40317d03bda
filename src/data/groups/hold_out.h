#pragma once

#include "data/groups/neighbor_graph.h"
#include "schema/recipe.h"

namespace fcnseg {

struct HoldOut {
  Nodes validation;
  Nodes gap;  // Neighbors of validation nodes, which are not trained on.
  // False where so many nodes are neighbors that some of them must be trained on.
  bool is_gap_complete = true;
};

// Chooses the recipe's fold or `val_fraction` of `pool`, which has at least two nodes, by its seed.
// It takes whole groups, or blocks of a group that is too large, and avoids what `inherited` was
// trained on. The pool must have at least one node for each fold.
[[nodiscard]] HoldOut ChooseHoldOut(const NeighborGraph& graph, std::span<const Example> examples,
                                    Nodes pool, const Recipe& recipe,
                                    const TrainingRecord& inherited);

}  // namespace fcnseg
