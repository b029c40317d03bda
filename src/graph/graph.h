#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/ops.h"

namespace fcnseg {

// A node's output: its index in Graph::nodes().
using Value = int;

struct Node {
  std::string name;  // Prefixes its parameters' names; ops without parameters need none.
  Op op;
  std::vector<Value> inputs;
  int channels = 0;

  template <typename T>
  [[nodiscard]] const T* As() const {
    return std::get_if<T>(&op);
  }
  // The inputs whose values are read, and not only their size.
  [[nodiscard]] std::span<const Value> DataInputs() const;
  bool operator==(const Node&) const = default;
};

enum class Target : std::uint8_t {
  kPixels,    // Class scores at the input's size.
  kPresence,  // One pixel, with a logit for each class's being anywhere in the image.
};

// What a network is trained to give, and its share of the loss.
struct Output {
  Value value = 0;
  double loss_weight = 1;
  Target target = Target::kPixels;
  bool operator==(const Output&) const = default;
};

// A network, free of image sizes and of any backend. Nodes come after their inputs.
class Graph {
 public:
  static constexpr Value kInput = 0;

  Graph() : Graph(3) {}
  explicit Graph(int input_channels);

  // Throws std::invalid_argument if the op's attributes or inputs make no sense.
  Value Append(std::string name, const Op& op, std::vector<Value> inputs);

  Value Conv(std::string name, Value x, const op::Conv& conv);
  Value ConvTranspose(std::string name, Value x, const op::ConvTranspose& conv);
  Value BatchNorm(std::string name, Value x);
  Value Relu(Value x);
  Value Add(Value a, Value b);
  Value Concat(std::vector<Value> parts);
  Value MaxPool(Value x, const op::MaxPool& pool);
  Value Resize(Value x, Value like, const op::Resize& resize = {});
  Value Crop(Value x, Value like, const op::Crop& crop = {});
  // Any op with one input and no parameters.
  Value Apply(Value x, const Op& op);

  // Returns `value`. This is no part of what the network computes, and is not stored.
  Value SetInitialization(Initialization initialization, Value value);
  [[nodiscard]] Initialization GetInitialization(Value value) const;

  // The first output is the prediction; any others serve training only.
  void AddOutput(const Output& output);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] const Node& operator[](Value value) const { return nodes_[value]; }
  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }
  [[nodiscard]] Value logits() const { return outputs_.front().value; }
  [[nodiscard]] int classes() const { return nodes_[logits()].channels; }

  bool operator==(const Graph& other) const {
    return nodes_ == other.nodes_ && outputs_ == other.outputs_;
  }

 private:
  std::vector<Node> nodes_;
  std::vector<Output> outputs_;
  std::map<Value, Initialization> initializations_;
};

// By Value, whether `result` depends on it.
[[nodiscard]] std::vector<bool> NeededFor(const Graph& graph, Value result);

// The graph that prediction needs: no dropout, and nothing that feeds only the other outputs.
[[nodiscard]] Graph ForPrediction(const Graph& graph);

// Likewise, with `result` as the only output.
[[nodiscard]] Graph Pruned(const Graph& graph, Value result);

}  // namespace fcnseg
