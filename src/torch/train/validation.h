#pragma once

#include <span>

#include "base/parallel_for.h"
#include "data/example.h"
#include "fcnseg/observer.h"
#include "metrics/confusion_matrix.h"
#include "modelfile/model_file.h"
#include "torch/train/site.h"

namespace fcnseg {

// Predicts this rank's share of the examples in float32, and compares as `eval` does. The ranks'
// counts add up to those of all the examples. Throws Cancelled if the observer asks.
[[nodiscard]] ConfusionMatrix CountShare(const Model& model, std::span<const Example> examples,
                                         const Site& site, ParallelFor& parallel,
                                         Observer& observer);

// Gives every rank the counts of all the examples, from those of its share.
void SumOverRanks(ConfusionMatrix& confusion, Ranks& ranks);

// The report's section for the model's scores on all the examples.
[[nodiscard]] std::string DescribeValidation(const Model& model, std::span<const Example> examples,
                                             const ConfusionMatrix& confusion, const Site& site,
                                             ParallelFor& parallel);

// How a GPU counts: no label comes back to the host, only the counts at the end.
[[nodiscard]] ConfusionMatrix CountOnDevice(const Model& model, std::span<const Example> examples,
                                            const Site& site, Observer& observer);

}  // namespace fcnseg
