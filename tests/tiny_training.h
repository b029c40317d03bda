#pragma once

#include <ATen/ops/scalar_tensor.h>

#include <map>
#include <string>
#include <vector>

#include "random_weights.h"
#include "torch/executor/network.h"
#include "torch/train/learner.h"

// A few steps on a small network, to compare one way of training with another.
namespace fcnseg::testing {

inline constexpr int kTinyClasses = 3;
inline const Recipe kTinyRecipe{
    .weights = "none", .batch = 5, .crop = {14, 10}, .lr = 0.05, .weight_decay = 0.01, .seed = 3};

// Most kinds of op, both kinds of dropout, and all three kinds of loss.
inline Graph TinyGraph(bool normalised = true) {
  Graph g;
  const auto norm = [&](const std::string& name, Value x) {
    return g.Relu(normalised ? g.BatchNorm(name, x) : x);
  };
  const Value stem = norm("n1", g.Conv("c1", Graph::kInput, {8, 3, 1, 1}));
  const Value low = g.Apply(g.MaxPool(stem, {}), op::Dropout{0.2});
  const Value wide = norm("n2", g.Conv("c2", low, {8, 3, 1, 2, 2, 8}));
  const Value pooled =
      norm("n3", g.Conv("c3", g.Apply(wide, op::AdaptivePool{2}), {.channels = 8}));
  const Value joined =
      g.Conv("c4", g.Concat({g.Add(low, wide), g.Resize(pooled, low)}), {.channels = 8});
  const Value encoded =
      g.Apply(norm("n4", g.Append("codes", op::Encode{4}, {joined})), op::MeanOfCodes{8});
  const Value excited =
      g.Apply(g.Append("", op::Excite{}, {joined, encoded}), op::Dropout{0.2, true});
  const op::Conv score{.channels = kTinyClasses, .bias = true};
  g.AddOutput(
      {g.Crop(g.Apply(g.Conv("score", excited, score), op::Upsample{}), Graph::kInput, {1})});
  g.AddOutput(
      {g.Resize(g.ConvTranspose("aux", low, {kTinyClasses, 3, 2, 1, 1, true}), Graph::kInput),
       0.4});
  g.AddOutput({g.Conv("presence", encoded, score), 0.2, Target::kPresence});
  return g;
}

inline Weights TinyWeights(const Graph& graph) {
  Random random(0, Purpose::kSynthetic);
  return RandomWeights(graph, random);
}

// Each place has a level and a share of ignored pixels of its own; in step 1, the last three have
// no other.
inline Batch TinyBatch(Index step, const std::vector<int>& places) {
  Batch batch;
  for (const int place : places) {
    Random random(step, Purpose::kSynthetic, {static_cast<std::uint64_t>(place)});
    const Index pixels = kTinyRecipe.crop.area();
    for (const float value : RandomValues(3 * pixels, random, -1, 1 + place)) {
      batch.inputs.push_back(value);
    }
    const double ignored = step == 1 && place >= 2 ? 1 : 0.8 - 0.2 * place;
    for (Index i = 0; i < pixels; ++i) {
      batch.labels.push_back(random.Chance(ignored) ? kIgnoreLabel
                                                    : random.Between(0, 1 + place % 2));
    }
  }
  return batch;
}

// The losses, and every variable at the end, in float64 on the host.
using Outcome = std::map<std::string, at::Tensor>;

inline Outcome TrainTiny(const Site& site, const Recipe& recipe = kTinyRecipe,
                         const Graph& graph = TinyGraph(), int steps = 5) {
  Learner learner(graph, TinyWeights(graph), recipe, {1, 2.5, 4}, site);
  Outcome outcome;
  for (int step = 0; step < steps; ++step) {
    const double loss =
        learner.Step(*learner.Stage(TinyBatch(step, learner.places()), step), recipe.lr).get();
    outcome["loss " + std::to_string(step)] = at::scalar_tensor(loss, at::kDouble);
  }
  for (const auto& [parameter, tensor] : learner.network().Variables()) {
    outcome[parameter.name] = tensor.detach().to(at::kCPU, at::kDouble);
  }
  return outcome;
}

// The largest between any two values. NaN gives infinity.
inline double Difference(const Outcome& actual, const Outcome& expected) {
  double largest = 0;
  for (const auto& [name, tensor] : expected) {
    const auto difference = actual.at(name).sub(tensor).abs().max().item<double>();
    largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, difference);
  }
  return largest;
}

inline Site Alone(Arithmetic arithmetic = Arithmetic::kFloat64,
                  std::shared_ptr<const TorchDevice> device = std::make_shared<TorchDevice>()) {
  static Ranks alone;
  return {std::move(device), alone, alone, arithmetic};
}

}  // namespace fcnseg::testing
