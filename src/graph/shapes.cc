#include "graph/shapes.h"

#include <fmt/format.h>

#include "base/numeric.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

Index InferLength(const Op& operation, op::Axis axis) {
  return std::visit(
      [axis]<typename T>(const T& definition) {
        if constexpr (T::kSignature.elementwise) {
          return axis.GetCommonLength();
        } else {
          return definition.InferLength(axis);
        }
      },
      operation);
}

[[noreturn]] void ThrowInvalidSize(const Graph& graph, Value value, Size input) {
  throw Error({.cause = fmt::format("the network cannot run at {}: node {} '{}' does not fit",
                                    ToString(input), value, graph[value].name),
               .remedy = "Choose another size."});
}

}  // namespace

std::vector<Size> InferSizes(const Graph& graph, Size input) {
  const auto fits = [](Index width, Index height) {
    return width >= 1 && height >= 1 && width <= 2 * kMaxImagePixels / height;
  };
  if (!fits(input.width, input.height)) ThrowInvalidSize(graph, Graph::kInput, input);

  std::vector<Size> sizes = {input};
  for (Value value = Graph::kInput + 1; value < graph.size(); ++value) {
    std::vector<Index> widths;
    std::vector<Index> heights;
    for (const Value source : graph[value].inputs) {
      widths.push_back(sizes[source].width);
      heights.push_back(sizes[source].height);
    }
    const Node& node = graph[value];
    const int input_channels = graph[node.inputs[0]].channels;
    const Index width = InferLength(node.op, {widths, true, input_channels});
    const Index height = InferLength(node.op, {heights, false, input_channels});
    if (!fits(width, height)) ThrowInvalidSize(graph, value, input);
    sizes.push_back({static_cast<int>(width), static_cast<int>(height)});
  }
  for (const Output& output : graph.outputs()) {
    const Size expected = output.target == Target::kPixels ? input : Size{1, 1};
    if (sizes[output.value] != expected) ThrowInvalidSize(graph, output.value, input);
  }
  return sizes;
}

}  // namespace fcnseg
