#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "fcnseg/types.h"
#include "graph/weights.h"
#include "torch/device/torch_device.h"
#include "torch/executor/pixel_scores.h"

namespace fcnseg {

// What a pass needs to know in training.
struct TrainingPass {
  at::Tensor dropout_keys;  // An int64 for each sample, of which its dropout is a function.
  Ranks* ranks = nullptr;   // If there are others, whose samples count in normalising.
};

// A graph's parameters as LibTorch tensors, and the plain way to run it: the reference for every
// kernel and rewrite.
class Network {
 public:
  struct Variable {
    Parameter parameter;
    at::Tensor tensor;  // Requires a gradient if the parameter is learned.
  };

  // Copies the weights, which must fit the graph.
  Network(Graph graph, const Weights& weights, Arithmetic arithmetic = Arithmetic::kFloat32,
          c10::Device device = c10::kCPU);

  // Takes batch x channels x height x width and gives each of the graph's outputs likewise. In
  // training, it normalises by the batch, updates the running statistics and drops out.
  [[nodiscard]] std::vector<at::Tensor> Forward(const at::Tensor& images,
                                                const std::optional<TrainingPass>& training = {});

  // What the losses need of each output, in training.
  [[nodiscard]] std::vector<PixelScores> Score(const at::Tensor& images, const Truth& truth,
                                               const TrainingPass& training);

  // Whether convolutions and their maps are in bfloat16.
  [[nodiscard]] bool narrows() const { return narrows_; }
  [[nodiscard]] const std::vector<Variable>& VariablesOf(Value node) const {
    return variables_[node];
  }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  // Of the variables and the outputs.
  [[nodiscard]] at::TensorOptions options() const { return options_; }
  [[nodiscard]] std::vector<Variable> Variables() const;
  // A float32 copy of the present values.
  [[nodiscard]] Weights Snapshot() const;

 private:
  Graph graph_;
  at::TensorOptions options_;
  bool narrows_;
  std::vector<std::vector<Variable>> variables_;  // By node, in the order of ParametersOf.
};

// A view of the host's memory, which must not be written through unless the values may be.
[[nodiscard]] at::Tensor ViewOf(const float* values, at::IntArrayRef shape);
// As int16, in which kIgnoreLabel is -1.
[[nodiscard]] at::Tensor ViewOf(const Label* labels, at::IntArrayRef shape);

// Batch x height x width x channels, seen as batch x channels x height x width.
[[nodiscard]] inline at::Tensor ChannelsFirst(const at::Tensor& maps) {
  return maps.permute({0, 3, 1, 2});
}

// A float32 copy on the host.
[[nodiscard]] Tensor Download(const at::Tensor& tensor);

}  // namespace fcnseg
