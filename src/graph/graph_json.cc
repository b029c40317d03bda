#include "graph/graph_json.h"

#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "base/enum_names.h"

namespace fcnseg {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 2> kTargetNames = {"pixels", "presence"};

template <op::Definition T>
json WriteAttributes(const T& operation) {
  json node = json::object();
  ForEachAttribute<T>([&]<typename Member>(const op::Attribute<T, Member>& attribute) {
    const Member value = operation.*attribute.member;
    if constexpr (std::is_enum_v<Member>) {
      node[attribute.name] = NameOf(value, GetStoredNames(value));
    } else {
      node[attribute.name] = value;
    }
  });
  return node;
}

template <op::Definition T>
T ReadAttributes(const json& node) {
  T operation;
  ForEachAttribute<T>([&]<typename Member>(const op::Attribute<T, Member>& attribute) {
    Member& value = operation.*attribute.member;
    const json& stored = node.at(attribute.name);
    if constexpr (std::is_enum_v<Member>) {
      value = FromName<Member>(stored.get<std::string>(), GetStoredNames(value));
    } else {
      stored.get_to(value);
    }
  });
  return operation;
}

// Tries the alternatives of Op from kIndex on.
template <std::size_t kIndex = 0>
Op ReadOp(const std::string& name, const json& node) {
  if constexpr (kIndex == std::variant_size_v<Op>) {
    throw std::invalid_argument("unknown op '" + name + "'");
  } else {
    using T = std::variant_alternative_t<kIndex, Op>;
    return name == T::kSignature.name ? ReadAttributes<T>(node) : ReadOp<kIndex + 1>(name, node);
  }
}

}  // namespace

std::string OpName(const Op& operation) { return std::string(GetSignature(operation).name); }

json GraphToJson(const Graph& graph) {
  json nodes = json::array();
  for (const Node& node : graph.nodes()) {
    json entry =
        std::visit([](const auto& operation) { return WriteAttributes(operation); }, node.op);
    entry["op"] = OpName(node.op);
    entry["name"] = node.name;
    entry["inputs"] = node.inputs;
    nodes.push_back(std::move(entry));
  }
  json outputs = json::array();
  for (const Output& output : graph.outputs()) {
    outputs.push_back({{"node", output.value},
                       {"loss_weight", output.loss_weight},
                       {"target", NameOf(output.target, kTargetNames)}});
  }
  return {{"nodes", nodes}, {"outputs", outputs}};
}

Graph GraphFromJson(const json& json) {
  const auto& nodes = json.at("nodes");
  Graph graph(ReadAttributes<op::Input>(nodes.at(0)).channels);
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    const auto& node = nodes.at(i);
    graph.Append(node.at("name").get<std::string>(), ReadOp(node.at("op").get<std::string>(), node),
                 node.at("inputs").get<std::vector<Value>>());
  }
  for (const auto& output : json.at("outputs")) {
    graph.AddOutput({output.at("node").get<Value>(), output.at("loss_weight").get<double>(),
                     FromName<Target>(output.at("target").get<std::string>(), kTargetNames)});
  }
  if (graph.outputs().empty()) throw std::invalid_argument("the graph has no output");
  return graph;
}

}  // namespace fcnseg
