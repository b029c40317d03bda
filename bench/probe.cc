// Shows parity.py what a model computes inside.
//   fcnseg-probe MODEL INPUTS RESULTS
// The last two are safetensors. Each input "image.NAME" holds pixels, height x width x RGB, and
// gives the logits "runtime.NAME" and "libtorch.NAME". A "batch" of normalised images with their
// "labels" gives the "loss" of one training step in float64, without dropout, and each parameter's
// gradient. Those have a last axis of two floats, whose sum is the value.

#include <ATen/ops/ones.h>
#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "image/preprocess.h"
#include "modelfile/model_file.h"
#include "modelfile/safetensors.h"
#include "runtime/cpu_executor.h"
#include "torch/executor/loss.h"
#include "torch/executor/network.h"
#include "torch/executor/torch_executor.h"

namespace fcnseg {
namespace {

void AddLogits(const Model& model, const Weights& inputs, Weights& results) {
  constexpr std::string_view kPrefix = "image";
  ThreadPool pool(0);
  std::map<std::string, std::unique_ptr<Executor>> executors;
  executors["runtime"] = MakeCpuExecutor(model.graph, model.weights, pool);
  executors["libtorch"] = MakeTorchExecutor(model.graph, model.weights);
  for (const auto& [name, pixels] : inputs) {
    if (!name.starts_with(kPrefix)) continue;
    Image image({static_cast<int>(pixels.shape().at(1)), static_cast<int>(pixels.shape()[0])}, 3);
    image.values.assign(pixels.values().begin(), pixels.values().end());
    FeatureMap input;
    Preprocess(image, image.size, model.preprocessing, input);
    for (const auto& [kind, executor] : executors) {
      FeatureMap logits(image.size, model.graph.classes());
      executor->Logits(input.view(), logits.view());
      results.emplace(
          kind + name.substr(kPrefix.size()),
          Tensor({image.size.height, image.size.width, logits.channels}, logits.values));
    }
  }
}

Graph WithoutDropout(const Graph& graph) {
  Graph copy(graph[Graph::kInput].channels);
  for (const Node& node : std::span(graph.nodes()).subspan(1)) {
    copy.Append(node.name, node.As<op::Dropout>() != nullptr ? op::Scale{1} : node.op, node.inputs);
  }
  for (const Output& output : graph.outputs()) copy.AddOutput(output);
  return copy;
}

Tensor AsPairs(const at::Tensor& doubles) {
  const at::Tensor dense = doubles.detach().contiguous();
  std::vector<float> pairs;
  pairs.reserve(2 * dense.numel());
  for (const double value : std::span(dense.const_data_ptr<double>(), dense.numel())) {
    pairs.push_back(static_cast<float>(value));
    pairs.push_back(static_cast<float>(value - pairs.back()));
  }
  return {{dense.numel(), 2}, std::move(pairs)};
}

void AddGradients(const Model& model, const Tensor& batch, const Tensor& labels, Weights& results) {
  Network network(WithoutDropout(model.graph), model.weights, Arithmetic::kFloat64);
  const at::Tensor images = ViewOf(batch.values().data(), batch.shape());
  const std::vector<Label> truth(labels.values().begin(), labels.values().end());
  const at::Tensor targets = ViewOf(truth.data(), labels.shape());
  const at::Tensor loss =
      Loss(network.graph(), network.Score(images, {targets}, {}), targets,
           at::ones({model.graph.classes()}, at::kDouble), {targets.ge(0).sum(), images.size(0)});
  loss.backward();
  results.emplace("loss", AsPairs(loss));
  for (const auto& [parameter, tensor] : network.Variables()) {
    if (parameter.learned()) results.emplace("gradient." + parameter.name, AsPairs(tensor.grad()));
  }
}

void Run(const std::vector<std::string>& arguments) {
  const Model model = ReadModel(arguments.at(0));
  const Weights inputs = ReadSafetensors(arguments.at(1)).tensors;
  Safetensors results;
  AddLogits(model, inputs, results.tensors);
  if (inputs.contains("batch")) {
    AddGradients(model, inputs.at("batch"), inputs.at("labels"), results.tensors);
  }
  WriteSafetensors(arguments.at(2), results, IfExists::kReplace);
}

}  // namespace
}  // namespace fcnseg

int main(int argc, char** argv) {
  try {
    fcnseg::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "fcnseg-probe: {}\n", error.what());
    return 1;
  }
}
