#include "runtime/program.h"

#include "graph/padding.h"
#include "kernels/conv_choice.h"
#include "runtime/folding.h"
#include "runtime/resampling.h"

namespace fcnseg {

Program::Program(const Graph& original, Weights values, Precision precision)
    : graph(WithNarrowPadding(ForPrediction(original))),
      weights(std::move(values)),
      scores(BeforeResampling(graph, graph.logits())),
      layers(Fuse(graph, {scores})),
      precision_(precision) {}

kernels::ConvMethod Program::MethodFor(const Layer& layer, Size output) const {
  return kernels::ChooseMethod(ConvShapeOf(graph, layer.node), output, precision_);
}

PackedFilter& Program::FilterFor(const Layer& layer, Size output) {
  const std::pair key{layer.node, MethodFor(layer, output)};
  const std::scoped_lock lock(mutex_);
  if (const auto found = filters_.find(key); found != filters_.end()) return found->second;
  auto convolution = kernels::MakeConvolution(key.second, FoldFilter(graph, weights, layer));
  return filters_.try_emplace(key, std::move(convolution)).first->second;
}

bool Program::RepaysKeeping(std::span<const Size> sizes) {
  // Packing a float takes as long as some 130 multiply-adds.
  constexpr double kUsesOfNegligiblePacking = 750;
  double uses = 0;
  double floats = 0;
  for (const Layer& layer : layers) {
    if (!Convolves(graph[layer.node])) continue;
    const Size size = sizes[layer.output];
    const kernels::ConvMethod method = MethodFor(layer, size);
    uses += CountMultiplyAdds(method, ConvShapeOf(graph, layer.node), size) /
            SpeedOf(method.arithmetic);
    floats += static_cast<double>(FilterFor(layer, size).floats());
  }
  return uses < kUsesOfNegligiblePacking * floats;
}

}  // namespace fcnseg
