#pragma once

#include <string>

#include "fcnseg/scores.h"
#include "torch/train/run_folder.h"

namespace fcnseg {

// How training stood at one validation.
struct Milestone {
  std::int64_t iteration = 0;
  double epoch = 0;
  double seconds = 0;
  double lr = 0;
  double loss = 0;  // The mean since the milestone before.
  Scores scores;
};

// Adds the milestone to the run's metrics, and writes metrics.jsonl, TensorBoard's file and
// report.html. With no `scores_section`, the report keeps that of the best model so far.
void Journal(const Milestone& milestone, std::string scores_section, SavedRun& run,
             const RunFolder& folder);

}  // namespace fcnseg
