#include "torch/fused/fused_pass.h"

#include <utility>

#include "graph/shapes.h"
#include "runtime/folding.h"
#include "runtime/resampling.h"
#include "torch/executor/node_runner.h"
#include "torch/fused/fused_ops.h"

namespace fcnseg {
namespace {

struct LayerRunner {
  const Network& network;
  DeviceKernels& kernels;
  const std::optional<TrainingPass>& training;
  std::vector<Size> sizes;
  const Graph& graph = network.graph();
  // A CPU's kernels round for themselves.
  bool narrows = network.narrows() && !network.options().device().is_cpu();

  [[nodiscard]] at::Tensor Narrow(const at::Tensor& map) const {
    return narrows ? map.to(at::kBFloat16) : map;
  }

  [[nodiscard]] at::Tensor RunFirst(Value value, const std::vector<at::Tensor>& inputs) const {
    const Node& node = graph[value];
    const std::vector<Network::Variable>& variables = network.VariablesOf(value);
    if (Convolves(node) && kernels.Takes(ConvShapeOf(graph, value))) {
      return fused::Convolve(
          kernels, ConvShapeOf(graph, value), Narrow(inputs[0]), variables[0].tensor,
          variables.size() > 1 ? variables[1].tensor : at::Tensor(), sizes[value]);
    }
    if (Resamples(node)) {
      const bool keeps_all = sizes[value] == sizes[node.inputs[0]] && Copies(node);
      return keeps_all ? inputs[0]
                       : fused::Resample(kernels, inputs[0],
                                         SamplingBetween(graph, node.inputs[0], value, sizes));
    }
    if (const auto* pool = node.As<op::MaxPool>()) {
      return fused::MaxPool(kernels, inputs[0], *pool, sizes[value]);
    }
    return RunNode(node.op, {inputs, variables, training, value, false, narrows});
  }

  // Whether it leaves a map as it is, if that already has the size.
  static bool Copies(const Node& node) {
    const auto* resize = node.As<op::Resize>();
    return resize != nullptr && resize->factor == 0;
  }

  // `inputs` are the values of layer.Reads().
  [[nodiscard]] at::Tensor Run(const Layer& layer, std::vector<at::Tensor> inputs) const {
    at::Tensor addend;
    if (layer.addend) {
      addend = std::move(inputs.back());
      inputs.pop_back();
    }
    const bool starts_with_norm = graph[layer.node].As<op::BatchNorm>() != nullptr;
    at::Tensor map = starts_with_norm ? inputs[0] : RunFirst(layer.node, inputs);
    if (starts_with_norm || layer.norm) {
      const Value norm = layer.norm.value_or(layer.node);
      const NormTensors tensors = NormTensorsOf(network.VariablesOf(norm));
      return fused::Normalise(
          kernels,
          {map, addend.defined() ? addend.to(map.scalar_type()) : addend, layer.relu,
           NormalisesByBatch(map, tensors, training), training ? training->ranks : nullptr},
          tensors, *graph[norm].As<op::BatchNorm>());
    }
    // No op that takes these in needs its own output for the backward pass.
    if (addend.defined()) map.add_(addend);
    return layer.relu ? map.relu_() : map;
  }
};

}  // namespace

std::vector<at::Tensor> RunFused(const Network& network, DeviceKernels& kernels,
                                 const at::Tensor& images, const std::vector<Value>& results,
                                 const std::optional<TrainingPass>& training) {
  const Graph& graph = network.graph();
  const LayerRunner runner{network, kernels, training, InferSizes(graph, SizeOf(images))};
  const std::vector<Layer> layers = Fuse(graph, results);
  std::vector<int> readers_left(graph.size());
  for (const Value result : results) ++readers_left[result];
  for (const Layer& layer : layers) {
    for (const Value read : layer.Reads(graph)) ++readers_left[read];
  }

  std::vector<at::Tensor> values(graph.size());
  const auto take = [&](const std::vector<Value>& wanted) {
    std::vector<at::Tensor> taken;
    for (const Value value : wanted) {
      taken.push_back(values[value]);
      if (--readers_left[value] == 0) values[value].reset();
    }
    return taken;
  };
  values[Graph::kInput] = images.to(network.options());
  for (const Layer& layer : layers) {
    values[layer.output] = runner.Run(layer, take(layer.Reads(graph)));
  }
  return take(results);
}

at::Tensor PredictFused(const Network& network, DeviceKernels& kernels, const at::Tensor& images) {
  const Graph& graph = network.graph();
  // Enlarged in 16 bits, close scores would tie.
  const Value coarse = BeforeResampling(graph, graph.logits());
  const at::Tensor map = RunFused(network, kernels, images, {coarse}, {})[0].to(network.options());
  return kernels.Resample(ByPixel(map), SamplingBetween(graph, coarse, graph.logits(),
                                                        InferSizes(graph, SizeOf(images))));
}

std::vector<PixelScores> ScoreFused(const Network& network, DeviceKernels& kernels,
                                    const at::Tensor& images, const Truth& truth,
                                    const TrainingPass& training) {
  const Graph& graph = network.graph();
  std::vector<Value> results;
  for (const Output& output : graph.outputs()) {
    results.push_back(output.target == Target::kPixels ? BeforeResampling(graph, output.value)
                                                       : output.value);
  }
  const std::vector<at::Tensor> maps = RunFused(network, kernels, images, results, training);
  const std::vector<Size> sizes = InferSizes(graph, SizeOf(images));
  std::vector<PixelScores> scores;
  for (std::size_t i = 0; const Output& output : graph.outputs()) {
    const at::Tensor map = maps[i].to(network.options());
    const kernels::Sampling sampling = SamplingBetween(graph, results[i++], output.value, sizes);
    scores.push_back(output.target == Target::kPixels
                         ? fused::ScorePixels(kernels, map, sampling, truth)
                         : PixelScores{map});
  }
  return scores;
}

}  // namespace fcnseg
