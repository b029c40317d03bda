#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/parallel_for.h"
#include "data/example.h"
#include "fcnseg/evaluate.h"

namespace fcnseg {

struct MaskScores {
  Scores scores;
  BoundaryScores boundary_iou;
  std::string reading;  // What the predicted masks were taken to hold.
  std::vector<ImageScores> per_image;
};

// Scores `predicted[i]` against `truths[i]`, whose masks `labels` reads. Without `values`, it tries
// each kind that the predicted masks could hold, and throws Error unless one is clearly right.
[[nodiscard]] MaskScores ScoreMasks(std::span<const Example> truths,
                                    std::span<const Example> predicted, const LabelTable& labels,
                                    std::optional<PredictedValues> values, ParallelFor& parallel,
                                    Observer& observer);

}  // namespace fcnseg
