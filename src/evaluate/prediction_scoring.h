#pragma once

#include "base/parallel_for.h"
#include "fcnseg/evaluate.h"

namespace fcnseg {

// Implements EvaluatePredictions.
[[nodiscard]] Evaluation ScorePredictions(const PredictionsOptions& options, ParallelFor& parallel,
                                          Observer& observer);

}  // namespace fcnseg
