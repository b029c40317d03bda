#include "torch/executor/pixel_scores.h"

#include <ATen/ops/nll_loss.h>

namespace fcnseg {

PixelScores ScorePixels(const at::Tensor& logits, const Truth& truth) {
  const at::Tensor logs = logits.permute({0, 2, 3, 1}).reshape({-1, logits.size(1)}).log_softmax(1);
  const at::Tensor targets = truth.labels.flatten().to(at::kLong);
  PixelScores scores{
      at::nll_loss(logs, targets, {}, at::Reduction::None, -1).view(truth.labels.sizes())};
  if (truth.wants_class_sums) scores.class_sums = logs.exp().mul(targets.ge(0).unsqueeze(1)).sum(0);
  return scores;
}

}  // namespace fcnseg
