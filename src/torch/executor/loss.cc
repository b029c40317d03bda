#include "torch/executor/loss.h"

#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>
#include <cmath>

#include "torch/distributed/tensor_numbers.h"

namespace fcnseg {
namespace {

at::Tensor AreHard(const at::Tensor& entropies, const at::Tensor& labels, double below,
                   std::int64_t least_kept) {
  const at::Tensor all = entropies.detach().flatten();
  const at::Tensor hardest =
      std::get<0>(all.topk(std::min(least_kept, all.numel()), 0, true, /*sorted=*/false));
  return entropies.gt(hardest.min().clamp_max(-std::log(below)))
      .logical_or(labels.ge(0).sum().le(least_kept));
}

// This rank's share of one minus the mean soft Dice score of the classes that all ranks' pixels
// hold. Its gradient is that of the whole.
at::Tensor DiceLoss(const PixelScores& scores, const at::Tensor& places, Ranks* ranks) {
  const auto sum_by_class = [&](const at::Tensor& values) {
    // By row first, which shares the work among threads and keeps the sums small.
    const at::Tensor rows = places.flatten(0, 1);
    return values.new_zeros({rows.size(0), scores.class_sums.numel() + 1})
        .scatter_add_(1, rows, values.expand_as(places).flatten(0, 1))
        .sum(0)
        .slice(0, 1);
  };
  at::Tensor sums = at::cat({sum_by_class(scores.values.neg().exp()), scores.class_sums,
                             sum_by_class(scores.values.new_ones({}))});
  const double sharers = ranks != nullptr ? ranks->size() : 1;
  if (sharers > 1) {
    const at::Tensor whole = sums.detach().clone();
    ranks->Sum(NumbersOf(whole));
    sums = sums.sub(sums.detach()).add(whole);
  }
  const std::vector<at::Tensor> parts = sums.chunk(3);
  const at::Tensor present = parts[2].gt(0);
  const at::Tensor dice = parts[0].mul(2).div(parts[1].add(parts[2]).clamp_min(1));
  const at::Tensor loss = present.mul(dice.neg().add(1)).sum().div(present.sum().clamp_min(1));
  return loss.sub(loss.detach(), 1 - 1 / sharers);
}

}  // namespace

at::Tensor Loss(const Graph& graph, const std::vector<PixelScores>& outputs,
                const at::Tensor& labels, const at::Tensor& class_weights, const Totals& totals,
                const LossOptions& options) {
  const std::int64_t classes = graph.classes();
  // From 0, for the ignored pixels.
  const at::Tensor places = labels.to(at::kLong).add_(1);
  const at::Tensor weights = at::constant_pad_nd(class_weights, {1, 0}).take(places);
  std::size_t pixel_outputs = 0;
  const auto cross_entropy = [&](const at::Tensor& entropies) {
    const double below = options.hard_below[pixel_outputs++ % options.hard_below.size()];
    if (below == 0) return entropies.mul(weights).sum().div(totals.weight);
    // Each part of a batch has the mean of its own hard pixels.
    const at::Tensor kept = weights.mul(AreHard(entropies, labels, below, options.least_kept));
    const double share = static_cast<double>(labels.size(0)) / static_cast<double>(totals.images);
    return entropies.mul(kept).sum().div(kept.sum().clamp_min(1e-12)).mul(share);
  };
  const auto pixel_loss = [&](const PixelScores& scores) {
    at::Tensor loss = cross_entropy(scores.values);
    if (options.dice == 0) return loss;
    return loss.add(DiceLoss(scores, places, options.ranks), options.dice / options.passes);
  };
  const auto presence_loss = [&](const at::Tensor& logits) {
    const at::Tensor present = logits.new_zeros({logits.size(0), classes + 1})
                                   .scatter_(1, places.flatten(1), 1)
                                   .slice(1, 1);
    return at::binary_cross_entropy_with_logits(logits.flatten(1), present, {}, {},
                                                at::Reduction::Sum)
        .div(totals.images * classes);
  };

  at::Tensor loss;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = graph.outputs()[i];
    const at::Tensor term =
        (output.target == Target::kPixels ? pixel_loss(outputs[i])
                                          : presence_loss(outputs[i].values))
            .mul(options.output_weights.empty() ? output.loss_weight : options.output_weights[i]);
    loss = loss.defined() ? loss.add(term) : term;
  }
  return loss;
}

}  // namespace fcnseg
