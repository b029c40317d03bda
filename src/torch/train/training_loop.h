#pragma once

#include "base/parallel_for.h"
#include "schema/recipe.h"
#include "torch/train/run_folder.h"
#include "torch/train/site.h"

namespace fcnseg {

// All that stays the same while a run trains.
struct Training {
  const TrainOptions& options;
  const Recipe& recipe;
  const Partition& partition;
  const Site& site;
  const RunFolder* folder;  // Only the leading rank has one.
  const Stopwatch& clock;   // Since the command began.
  ParallelFor& parallel;
  Observer& observer;
  double first_saving_seconds = 0;  // What the checkpoint before the first step took.
};

// Steps, validates and saves until the budget is spent. If any rank's observer asks to stop, a
// checkpoint is saved, and then every rank throws Cancelled.
[[nodiscard]] TrainResult TrainFrom(SavedRun checkpoint, const Training& training);

}  // namespace fcnseg
