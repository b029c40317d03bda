#include "runtime/resampling.h"

namespace fcnseg {
namespace {

using kernels::Sampling;

bool Interpolates(const Node& node) {
  return node.As<op::Resize>() != nullptr || node.As<op::Upsample>() != nullptr ||
         node.As<op::Widen>() != nullptr;
}

}  // namespace

bool Resamples(const Node& node) { return Interpolates(node) || node.As<op::Crop>() != nullptr; }

Value BeforeResampling(const Graph& graph, Value value) {
  if (graph[value].As<op::Crop>() != nullptr) value = graph[value].inputs[0];
  return Interpolates(graph[value]) ? graph[value].inputs[0] : value;
}

Sampling SamplingBetween(const Graph& graph, Value source, Value value,
                         std::span<const Size> sizes) {
  const Size to = sizes[value];
  if (value == source) return Sampling::Identity(to);
  const Node& node = graph[value];
  const Size from = sizes[node.inputs[0]];
  if (const auto* crop = node.As<op::Crop>()) {
    return SamplingBetween(graph, source, node.inputs[0], sizes)
        .Cropped(to, crop->Start(from.width, to.width), crop->Start(from.height, to.height));
  }
  if (const auto* up = node.As<op::Upsample>()) {
    return Sampling::Transposed(from, up->kernel, up->stride);
  }
  if (const auto* widen = node.As<op::Widen>()) {
    const auto axis = [&](int in, int out) {
      std::vector<kernels::Tap> taps(out);
      for (int x = 0; x < out; ++x) taps[x] = {widen->Source(x, in), widen->Source(x, in)};
      return taps;
    };
    return {axis(from.width, to.width), axis(from.height, to.height)};
  }
  const auto& resize = std::get<op::Resize>(node.op);
  if (resize.interpolation == op::Interpolation::kBilinearCorners) {
    return Sampling::BilinearCorners(from, to);
  }
  return resize.interpolation == op::Interpolation::kNearest
             ? Sampling::Nearest(from, to, resize.factor)
             : Sampling::Bilinear(from, to, resize.factor);
}

}  // namespace fcnseg
