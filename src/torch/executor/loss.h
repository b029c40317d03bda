#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "graph/graph.h"
#include "torch/distributed/ranks.h"
#include "torch/executor/pixel_scores.h"

namespace fcnseg {

// What a batch's losses are divided by. Its parts share these, so that their losses add up to its.
struct Totals {
  at::Tensor weight;  // A scalar: for a mean, the sum of its pixels' class weights.
  std::int64_t images = 0;
};

struct LossOptions {
  std::vector<double> output_weights;  // In place of the graph's, unless empty.
  // Online hard example mining, for each output of pixels or for all: only pixels whose true class
  // is less probable than this count, but at least the `least_kept` hardest. 0 keeps every pixel.
  std::vector<double> hard_below = {0};
  std::int64_t least_kept = 1;
  // The weight of a soft Dice loss, which needs the scores' class sums. It is the mean of the
  // passes' own, each taken over the pixels of all ranks.
  double dice = 0;
  int passes = 1;
  Ranks* ranks = nullptr;
};

// The sum of the outputs' losses, each times its weight. Scores of pixels have the cross-entropy of
// those that are not ignored, averaged with `class_weights`; logits of presence have the mean
// binary cross-entropy. `labels` is images x height x width, and -1 where ignored.
[[nodiscard]] at::Tensor Loss(const Graph& graph, const std::vector<PixelScores>& outputs,
                              const at::Tensor& labels, const at::Tensor& class_weights,
                              const Totals& totals, const LossOptions& options = {});

}  // namespace fcnseg
