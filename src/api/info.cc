#include "fcnseg/info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "api/model_choice.h"
#include "graph/dilation_holes.h"
#include "graph/geometry.h"
#include "graph/graph_json.h"
#include "graph/shapes.h"
#include "interop/published.h"
#include "models/catalog.h"

namespace fcnseg {
namespace {

std::string DescribeOp(const Op& operation) {
  return std::visit(
      [](const auto& definition) -> std::string {
        if constexpr (requires { definition.Describe(); }) return definition.Describe();
        return "";
      },
      operation);
}

std::vector<LayerInfo> DescribeLayers(const Graph& graph, Size size) {
  const std::vector<Size> sizes = InferSizes(graph, size);
  const std::vector<Geometry> geometry = InferGeometry(graph);
  const std::vector<bool> predicts = NeededFor(graph, graph.logits());
  std::vector<LayerInfo> layers;
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    LayerInfo layer{.name = node.name,
                    .op = OpName(node.op),
                    .details = DescribeOp(node.op),
                    .channels = node.channels,
                    .size = sizes[value],
                    .flops = CountFlops(graph, value, sizes),
                    .stride = geometry[value].stride,
                    .training_only = !predicts[value]};
    if (std::isfinite(geometry[value].receptive_field))
      layer.receptive_field = geometry[value].receptive_field;
    for (const Parameter& parameter : ParametersOf(graph, value)) {
      if (parameter.learned()) layer.parameters += ElementCount(parameter.shape);
    }
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace

Catalog ListModels() {
  Catalog catalog = DescribeCatalog();
  catalog.published = DescribePublished();
  return catalog;
}

ModelInfo DescribeModel(const ModelChoice& choice, Size size, Observer& observer) {
  const Model model = Resolve(choice, observer);
  const Graph& graph = model.graph;
  ModelInfo info{.model = model.architecture,
                 .size = size,
                 .layers = DescribeLayers(graph, size),
                 .classes = graph.classes()};
  for (const LayerInfo& layer : info.layers) {
    info.parameters += layer.parameters;
    if (!layer.training_only) info.flops += layer.flops;
  }
  for (const DilationStack& stack : FindDilationHoles(graph)) {
    info.warnings.push_back(fmt::format(
        "The dilations {} from {} to {} leave holes: they read {} of the {} pixels in their field. "
        "Rates that rise from 1 without a gap, as in +rates=1,2,3, leave none.",
        fmt::join(stack.rates, ", "), graph[stack.first].name, graph[stack.last].name,
        stack.coverage.reached, stack.coverage.field));
  }
  if (model.weights.empty()) {
    const std::string source = FindArchitecture(choice.model, choice.output_stride).pretrained;
    info.pretrained = source.substr(0, source.find('#'));
  } else {
    info.class_names = model.labels.Names();
    info.resolution = model.preprocessing.resolution.ToString();
    info.normalisation = DescribeNormalisation(model.preprocessing);
  }
  return info;
}

}  // namespace fcnseg
