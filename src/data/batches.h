#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/augment.h"

namespace fcnseg {

// The least that holds each of them.
[[nodiscard]] Size Enclosing(std::span<const Size> sizes);

// The training stream: one shuffled epoch after another, cut into batches that are always full.
// A batch depends only on the seed and its step, so any thread can make any of them.
struct BatchSource {
  std::span<const Example> examples;
  LabelTable labels;
  Preprocessing preprocessing;
  Augmentation augmentation;
  int batch = 1;
  double loss_sampling = 1;  // The share of pixels that keep their labels.
  std::uint64_t seed = 0;

  // The examples in a step's batch, by index.
  [[nodiscard]] std::vector<Index> Members(Index step) const;
  // The samples at these places in a step's batch, padded to one size. They take the memory of
  // `spent`, which spares them its page faults.
  [[nodiscard]] Batch Make(Index step, const std::vector<int>& places, Batch spent = {}) const;
};

}  // namespace fcnseg
