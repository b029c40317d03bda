#pragma once

#include <future>
#include <memory>
#include <vector>

#include "data/batches.h"
#include "graph/weights.h"
#include "schema/recipe.h"
#include "torch/train/site.h"

namespace fcnseg {

class Network;

// A network and its optimiser, on one rank. It keeps LibTorch's headers out of the training loop.
class Learner {
 public:
  // This rank's share of a batch, on the device.
  struct Staged;

  // `class_weights` weigh each class's pixels in the loss. The batch must have a sample for each
  // pass of each rank.
  Learner(const Graph& graph, const Weights& weights, const Recipe& recipe,
          const std::vector<float>& class_weights, const Site& site);
  ~Learner();

  // The places in each batch of the samples that this rank takes.
  [[nodiscard]] const std::vector<int>& places() const;

  // `share` holds the samples at places(). Any thread may call this during a step.
  [[nodiscard]] std::shared_ptr<const Staged> Stage(const Batch& share, Index step) const;

  // Learns from one batch with the other ranks, and gives its loss for each pixel, even if that is
  // summed, or 0 if all are ignored. A GPU may still be at work when this returns.
  std::future<double> Step(const Staged& staged, double lr);
  // Frees the memory that it keeps between steps, for other work.
  void Rest();

  [[nodiscard]] const Network& network() const;
  [[nodiscard]] Weights Snapshot() const;
  [[nodiscard]] Weights OptimizerSnapshot() const;
  void RestoreOptimizer(const Weights& snapshot);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fcnseg
