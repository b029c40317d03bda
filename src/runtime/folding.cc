#include "runtime/folding.h"

#include <cmath>
#include <utility>

namespace fcnseg {

kernels::ConvShape ConvShapeOf(const Graph& graph, Value value) {
  const Node& node = graph[value];
  const int in = graph[node.inputs[0]].channels;
  if (const auto* conv = node.As<op::Conv>()) {
    return {in,          conv->channels, conv->kernel, conv->stride, conv->padding, conv->dilation,
            conv->groups};
  }
  const auto& conv = std::get<op::ConvTranspose>(node.op);
  return {.in_channels = in,
          .out_channels = conv.channels,
          .kernel = conv.kernel,
          .stride = conv.stride,
          .padding = conv.padding,
          .transposed = true};
}

Affine FoldNorm(const Graph& graph, const Weights& weights, Value norm) {
  const auto values = ValuesOf(graph, weights, norm);
  const auto [gain, offset, mean, variance] = std::tie(values[0], values[1], values[2], values[3]);
  const double epsilon = std::get<op::BatchNorm>(graph[norm].op).epsilon;
  Affine affine;
  for (std::size_t c = 0; c < gain.size(); ++c) {
    const double scale = gain[c] / std::sqrt(variance[c] + epsilon);
    affine.scale.push_back(static_cast<float>(scale));
    affine.shift.push_back(static_cast<float>(offset[c] - mean[c] * scale));
  }
  return affine;
}

kernels::Filter FoldFilter(const Graph& graph, const Weights& weights, const Layer& layer) {
  const Node& node = graph[layer.node];
  const auto values = ValuesOf(graph, weights, layer.node);
  Affine affine = layer.norm ? FoldNorm(graph, weights, *layer.norm)
                             : Affine{std::vector<float>(node.channels, 1),
                                      std::vector<float>(node.channels, 0)};
  if (values.size() > 1) {
    for (int c = 0; c < node.channels; ++c) affine.shift[c] += affine.scale[c] * values[1][c];
  }
  return {ConvShapeOf(graph, layer.node), values[0], std::move(affine.scale),
          std::move(affine.shift)};
}

}  // namespace fcnseg
