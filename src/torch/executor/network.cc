#include "torch/executor/network.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <utility>

#include "torch/executor/node_runner.h"

namespace fcnseg {

Network::Network(Graph graph, const Weights& weights, Arithmetic arithmetic, c10::Device device)
    : graph_(std::move(graph)),
      options_(
          at::device(device).dtype(arithmetic == Arithmetic::kFloat64 ? at::kDouble : at::kFloat)),
      narrows_(arithmetic == Arithmetic::kMixed),
      variables_(graph_.size()) {
  for (Parameter& parameter : Parameters(graph_)) {
    const auto layout =
        parameter.shape.size() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
    at::Tensor tensor = at::empty(parameter.shape, options_, layout);
    tensor.copy_(ViewOf(weights.at(parameter.name).values().data(), parameter.shape));
    tensor.set_requires_grad(parameter.learned());
    const Value node = parameter.node;
    variables_[node].push_back({std::move(parameter), std::move(tensor)});
  }
}

std::vector<at::Tensor> Network::Forward(const at::Tensor& images,
                                         const std::optional<TrainingPass>& training) {
  std::vector<int> readers_left(graph_.size());
  for (const Node& node : graph_.nodes()) {
    for (const Value input : node.inputs) ++readers_left[input];
  }
  for (const Output& output : graph_.outputs()) ++readers_left[output.value];
  const std::vector<int> readers = readers_left;

  std::vector<at::Tensor> values(graph_.size());
  values[Graph::kInput] = images.to(options_);
  for (Value value = Graph::kInput + 1; value < graph_.size(); ++value) {
    const Node& node = graph_[value];
    std::vector<at::Tensor> inputs;
    for (const Value input : node.inputs) {
      inputs.push_back(values[input]);
      if (--readers_left[input] == 0) values[input].reset();
    }
    // The backward passes of these two do not need their outputs.
    const Node& source = graph_[node.inputs[0]];
    const bool spare = readers[node.inputs[0]] == 1 &&
                       (source.As<op::BatchNorm>() != nullptr || source.As<op::Add>() != nullptr);
    values[value] = RunNode(node.op, {inputs, variables_[value], training, value, spare, narrows_});
  }

  std::vector<at::Tensor> outputs;
  for (const Output& output : graph_.outputs()) {
    outputs.push_back(values[output.value].to(options_));
  }
  return outputs;
}

std::vector<PixelScores> Network::Score(const at::Tensor& images, const Truth& truth,
                                        const TrainingPass& training) {
  std::vector<PixelScores> scores;
  for (const at::Tensor& logits : Forward(images, training)) {
    const bool of_pixels = graph_.outputs()[scores.size()].target == Target::kPixels;
    scores.push_back(of_pixels ? ScorePixels(logits, truth) : PixelScores{logits});
  }
  return scores;
}

std::vector<Network::Variable> Network::Variables() const {
  std::vector<Variable> all;
  for (const auto& of_node : variables_) all.insert(all.end(), of_node.begin(), of_node.end());
  return all;
}

Weights Network::Snapshot() const {
  Weights weights;
  for (const auto& [parameter, tensor] : Variables()) {
    weights.emplace(parameter.name, Download(tensor));
  }
  return weights;
}

at::Tensor ViewOf(const float* values, at::IntArrayRef shape) {
  return at::from_blob(const_cast<float*>(values), shape, at::kFloat);
}

at::Tensor ViewOf(const Label* labels, at::IntArrayRef shape) {
  static_assert(static_cast<std::int16_t>(kIgnoreLabel) == -1 && kMaxClasses <= INT16_MAX);
  return at::from_blob(const_cast<Label*>(labels), shape, at::kShort);
}

Tensor Download(const at::Tensor& tensor) {
  std::vector<float> values(tensor.numel());
  ViewOf(values.data(), tensor.sizes()).copy_(tensor.detach());
  return {tensor.sizes().vec(), std::move(values)};
}

}  // namespace fcnseg
