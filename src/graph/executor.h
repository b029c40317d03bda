#pragma once

#include <memory>

#include "base/parallel_for.h"
#include "base/raster.h"

namespace fcnseg {

// Runs a graph's first output on one preprocessed image of any size. Views must be dense. Not for
// use by several threads at once.
class Executor {
 public:
  virtual ~Executor() = default;

  // `logits` has the input's size and a channel for each class.
  virtual void Logits(ConstFeatureView input, FeatureView logits) = 0;

  // The best class at each pixel, once the logits are resized bilinearly to the size of `labels`.
  // A tie goes to the lower class.
  virtual void Labels(ConstFeatureView input, View<Label> labels) = 0;

  // Another executor of the same network, which shares the weights and may run at the same time.
  // `parallel` must outlive it. Any thread may call this at any time.
  [[nodiscard]] virtual std::unique_ptr<Executor> Fork(ParallelFor& parallel) const = 0;
};

}  // namespace fcnseg
