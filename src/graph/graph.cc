#include "graph/graph.h"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace fcnseg {
namespace {

template <op::Definition T>
void CheckAttributes(const T& operation) {
  ForEachAttribute<T>([&]<typename Member>(const op::Attribute<T, Member>& attribute) {
    const auto value = static_cast<double>(operation.*attribute.member);
    if (value >= attribute.minimum && value <= attribute.maximum) return;
    op::CheckValue(false, attribute.name, value,
                   fmt::format("be from {} to {}", attribute.minimum, attribute.maximum));
  });
  if constexpr (requires { operation.Validate(); }) operation.Validate();
}

// Checks a node that is about to follow `earlier`, and returns its channel count.
int InferChannels(const std::vector<Node>& earlier, const Node& node) {
  const int expected_count = GetSignature(node.op).input_count;
  const auto input_count = static_cast<int>(node.inputs.size());
  if (expected_count == op::Signature::kVariadic) {
    op::CheckValue(input_count >= 1 && input_count <= op::kMaxExtent, "input_count", input_count,
                   fmt::format("be from 1 to {}", op::kMaxExtent));
  } else {
    op::CheckValue(input_count == expected_count, "input_count", input_count,
                   fmt::format("be {}", expected_count));
  }
  op::CheckValue(input_count > 0 || earlier.empty(), "index", static_cast<double>(earlier.size()),
                 "be 0");
  std::vector<int> input_channels;
  for (const Value input : node.inputs) {
    op::CheckValue(input >= 0 && input < std::ssize(earlier), "input", input, "be an earlier node");
    input_channels.push_back(earlier[input].channels);
  }
  const int channels = std::visit(
      [&]<typename T>(const T& operation) {
        CheckAttributes(operation);
        if constexpr (T::kSignature.elementwise) {
          return op::GetCommonChannels(input_channels);
        } else {
          return operation.InferChannels(input_channels);
        }
      },
      node.op);
  op::CheckValue(channels <= op::kMaxChannels, "channels", channels,
                 fmt::format("be at most {}", op::kMaxChannels));
  return channels;
}

}  // namespace

std::span<const Value> Node::DataInputs() const {
  const std::span<const Value> all = inputs;
  return GetSignature(op).last_input_gives_size ? all.first(all.size() - 1) : all;
}

Graph::Graph(int input_channels) { Append("", op::Input{input_channels}, {}); }

Value Graph::Append(std::string name, const Op& op, std::vector<Value> inputs) {
  Node node{.name = std::move(name), .op = op, .inputs = std::move(inputs)};
  try {
    node.channels = InferChannels(nodes_, node);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("node {} '{}' ({}): {}", size(), node.name,
                                            GetSignature(op).name, error.what()));
  }
  nodes_.push_back(std::move(node));
  return size() - 1;
}

Value Graph::Conv(std::string name, Value x, const op::Conv& conv) {
  return Append(std::move(name), conv, {x});
}
Value Graph::ConvTranspose(std::string name, Value x, const op::ConvTranspose& conv) {
  return Append(std::move(name), conv, {x});
}
Value Graph::BatchNorm(std::string name, Value x) {
  return Append(std::move(name), op::BatchNorm{}, {x});
}
Value Graph::Relu(Value x) { return Append("", op::Relu{}, {x}); }
Value Graph::Add(Value a, Value b) { return Append("", op::Add{}, {a, b}); }
Value Graph::Concat(std::vector<Value> parts) { return Append("", op::Concat{}, std::move(parts)); }
Value Graph::MaxPool(Value x, const op::MaxPool& pool) { return Append("", pool, {x}); }
Value Graph::Resize(Value x, Value like, const op::Resize& resize) {
  return Append("", resize, {x, like});
}
Value Graph::Crop(Value x, Value like, const op::Crop& crop) { return Append("", crop, {x, like}); }
Value Graph::Apply(Value x, const Op& op) { return Append("", op, {x}); }

Value Graph::SetInitialization(Initialization initialization, Value value) {
  initializations_[value] = initialization;
  return value;
}

Initialization Graph::GetInitialization(Value value) const {
  const auto found = initializations_.find(value);
  return found == initializations_.end() ? Initialization::kDefault : found->second;
}

void Graph::AddOutput(const Output& output) {
  if (output.value <= kInput || output.value >= size()) {
    throw std::invalid_argument(fmt::format("output {} is not a computed node", output.value));
  }
  if (outputs_.empty() && output.target != Target::kPixels) {
    throw std::invalid_argument("the first output does not score pixels");
  }
  outputs_.push_back(output);
}

std::vector<bool> NeededFor(const Graph& graph, Value result) {
  std::vector<bool> needed(graph.size());
  needed[result] = true;
  for (Value value = result; value > Graph::kInput; --value) {
    if (!needed[value]) continue;
    for (const Value input : graph[value].inputs) needed[input] = true;
  }
  return needed;
}

Graph ForPrediction(const Graph& graph) { return Pruned(graph, graph.logits()); }

Graph Pruned(const Graph& graph, Value result) {
  const std::vector<bool> needed = NeededFor(graph, result);
  Graph pruned(graph[Graph::kInput].channels);
  std::vector<Value> moved_to(graph.size(), Graph::kInput);
  for (Value value = Graph::kInput + 1; value < graph.size(); ++value) {
    if (!needed[value]) continue;
    Node node = graph[value];
    for (Value& input : node.inputs) input = moved_to[input];
    moved_to[value] = node.As<op::Dropout>() != nullptr
                          ? node.inputs[0]
                          : pruned.Append(node.name, node.op, node.inputs);
  }
  pruned.AddOutput({.value = moved_to[result]});
  return pruned;
}

}  // namespace fcnseg
