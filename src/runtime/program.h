#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "fcnseg/compute.h"
#include "graph/weights.h"
#include "runtime/fusion.h"
#include "runtime/packed_filter.h"

namespace fcnseg {

// What the executors of one model share, whatever the size of their inputs.
class Program {
 public:
  Program(const Graph& original, Weights values, Precision precision);

  const Graph graph;  // Rewritten for prediction.
  const Weights weights;
  // The logits before their last resampling, which is fused with the choice of class.
  const Value scores;
  const std::vector<Layer> layers;

  // For a layer that convolves.
  [[nodiscard]] kernels::ConvMethod MethodFor(const Layer& layer, Size output) const;
  [[nodiscard]] PackedFilter& FilterFor(const Layer& layer, Size output);

  // Gives whether there was one before.
  bool NoteRun() { return has_run_.test_and_set(); }
  // Whether to keep packed weights, which take up to seven times the model's memory. Not if the
  // image is so large that packing them again is a small part of the run.
  [[nodiscard]] bool RepaysKeeping(std::span<const Size> sizes);

 private:
  Precision precision_;
  std::atomic_flag has_run_;
  std::mutex mutex_;
  std::map<std::pair<Value, kernels::ConvMethod>, PackedFilter> filters_;
};

}  // namespace fcnseg
