#pragma once

#include <set>
#include <vector>

#include "data/dataset.h"
#include "schema/recipe.h"

namespace fcnseg {

struct Partition {
  std::vector<Example> train;
  std::vector<Example> validation;
};

// Chooses what to train and validate on, by the recipe's splits. Where no split validates, its fold
// or `val_fraction` of the distinct images is held out by its seed, in groups and with a gap. An
// image that is also in a validation or test split is not trained on, unless that split is named
// for training; where that would leave nothing, it warns instead.
//
// `record` is that of the model that the run starts from, and becomes that of the new model. Throws
// Error if a split is missing, or named for both.
[[nodiscard]] Partition PartitionForTraining(const Dataset& dataset, const Recipe& recipe,
                                             TrainingRecord& record, ParallelFor& parallel,
                                             Observer& observer);

// The same for a resumed run, which keeps its `held_out` images and its `gap`, even if an earlier
// version chose them.
[[nodiscard]] Partition RestorePartition(const Dataset& dataset, const Recipe& recipe,
                                         const std::set<Fingerprint>& held_out,
                                         const std::set<Fingerprint>& gap, Observer& observer);

}  // namespace fcnseg
