#include <ATen/ops/scalar_tensor.h>

#include "graph/shapes.h"
#include "random_graph.h"
#include "random_weights.h"
#include "torch/fused/device_kernels.h"
#include "torch/fused/fused_pass.h"

// The kernels of the best device at hand, under autograd, against plain LibTorch in float64.
namespace fcnseg::testing {
namespace {

using Results = std::map<std::string, at::Tensor>;

struct Trial {
  Size size;
  int images = 2;
  bool scored = false;  // Through the loss.
  bool frozen = false;  // Normalisations.
  double level = 0;     // Added to the input.
};

// The output, the gradients of a random sum of it, and the running statistics.
Results Differentiate(const Graph& graph, const Trial& trial, Arithmetic arithmetic) {
  const auto device =
      OpenDevice(arithmetic == Arithmetic::kFloat64 ? std::optional(Device::kCpu) : std::nullopt);
  const std::unique_ptr<DeviceKernels> kernels = device->MakeKernels(arithmetic);
  Random random(1, Purpose::kSynthetic);
  Network network(graph, RandomWeights(graph, random), arithmetic, device->id());
  for (const auto& [parameter, tensor] : network.Variables()) {
    if (trial.frozen && graph[parameter.node].As<op::BatchNorm>() != nullptr) {
      tensor.set_requires_grad(false);
    }
  }
  const auto draw = [&](at::IntArrayRef shape, double low = -1, double high = 1) {
    const std::vector<float> values =
        RandomValues(c10::multiply_integers(shape), random, low, high);
    return ViewOf(values.data(), shape).clone().to(network.options());
  };
  const auto [width, height] = trial.size;
  const at::Tensor input = draw({trial.images, height, width, graph[Graph::kInput].channels},
                                trial.level - 1, trial.level + 1)
                               .requires_grad_();
  const TrainingPass training{draw({trial.images}, 0, 1e6).to(at::kLong)};

  Results results;
  if (trial.scored) {
    const at::Tensor labels = draw({trial.images, height, width}, -1, graph.classes() - 0.01);
    const Truth truth{labels.floor().to(at::kShort), trial.images > 1};
    const PixelScores scores =
        kernels ? ScoreFused(network, *kernels, ChannelsFirst(input), truth, training)[0]
                : network.Score(ChannelsFirst(input), truth, training)[0];
    results["losses"] = scores.values;
    if (truth.wants_class_sums) results["class sums"] = scores.class_sums;
  } else {
    results["output"] =
        kernels ? RunFused(network, *kernels, ChannelsFirst(input), {graph.logits()}, training)[0]
                : network.Forward(ChannelsFirst(input), training)[0];
  }
  at::Tensor sum = at::scalar_tensor(0, network.options());
  for (const auto& [name, tensor] : results) sum = sum.add(tensor.mul(draw(tensor.sizes())).sum());
  sum.backward();
  results["input's gradient"] = input.grad();
  for (const auto& [parameter, tensor] : network.Variables()) {
    results[parameter.name] = tensor.grad().defined() ? tensor.grad() : tensor;
  }
  for (auto& [name, tensor] : results) tensor = tensor.detach().to(at::kCPU, at::kDouble);
  return results;
}

// The worst tensor's error, as a share of its length. Some gradients are zero but for rounding, so
// no length counts as less than `floor`.
double Error(const Graph& graph, const Trial& trial, Arithmetic arithmetic = Arithmetic::kFloat32,
             double floor = 1e-9) {
  const Results actual = Differentiate(graph, trial, arithmetic);
  double worst = 0;
  for (const auto& [name, tensor] : Differentiate(graph, trial, Arithmetic::kFloat64)) {
    const double error = actual.at(name).sub(tensor).norm().item<double>() /
                         std::max(tensor.norm().item<double>(), floor);
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
  }
  return worst;
}

Graph Build(int channels, const std::function<Value(Graph&, Value)>& body) {
  Graph g(channels);
  // Outputs have the input's size.
  g.AddOutput({g.Resize(body(g, Graph::kInput), Graph::kInput)});
  return g;
}

TEST(Fused, Convolutions) {
  const std::pair<int, Op> cases[] = {
      {3, op::Conv{64, 7, 2, 3}},
      {64, op::Conv{64, 3, 1, 1}},
      {192, op::Conv{256, 3, 1, 2, 2}},
      {64, op::Conv{128, 3, 2, 1}},
      {64, op::Conv{128, 1, 2}},
      {256, op::Conv{.channels = 11, .bias = true}},
      {3, op::Conv{16, 3, 1, 20, 1, 1, true}},
      {48, op::Conv{48, 3, 1, 4, 4, 48}},
      {32, op::Conv{32, 3, 1, 1, 1, 2, true}},
      {64, op::ConvTranspose{32, 3, 2, 1, 1, true}},
      {5, op::ConvTranspose{5, 16, 8}},
  };
  for (int i = 0; const auto& [channels, conv] : cases) {
    SCOPED_TRACE(i++);
    const Graph graph =
        Build(channels, [&](Graph& g, Value x) { return g.Append("c", conv, {x}); });
    EXPECT_LT(Error(graph, {{23, 18}}), 2e-5);
    EXPECT_LT(Error(graph, {{23, 18}}, Arithmetic::kMixed), 1e-2);
  }
}

TEST(Fused, NormalisationWithAnAddendAndARelu) {
  for (int i = 0; i < 24; ++i) {
    SCOPED_TRACE(i);
    const Graph graph = Build(std::array{5, 64, 264}[i / 8], [&](Graph& g, Value x) {
      Value y = g.BatchNorm("n", x);
      if ((i & 1) != 0) y = g.Add(y, g.Apply(x, op::Scale{0.5}));
      if ((i & 2) != 0) y = g.Relu(y);
      // Its gradient then comes as a slice of channels.
      return g.Concat({x, y});
    });
    EXPECT_LT(Error(graph, {.size = {19, 14}, .images = 3, .frozen = (i & 4) != 0}), 2e-6);
  }
}

TEST(Fused, NormalisationOfALargeMean) {
  const Graph graph = Build(16, [](Graph& g, Value x) { return g.BatchNorm("n", x); });
  EXPECT_LT(Error(graph, {.size = {90, 70}, .level = 1000}), 2e-4);
}

TEST(Fused, MaxPoolingWithTies) {
  for (const op::MaxPool pool : {op::MaxPool{3, 2, 1}, {2, 2, 0, true}, {3, 1, 1}, {2, 3}}) {
    for (const int channels : {3, 24}) {
      const Graph graph = Build(
          channels, [&](Graph& g, Value x) { return g.MaxPool(g.MaxPool(x, {3, 1, 1}), pool); });
      EXPECT_LT(Error(graph, {{11, 71}}), 5e-6);
    }
  }
}

TEST(Fused, ResamplingAloneAndUnderTheLoss) {
  using enum op::Interpolation;
  const std::function<Value(Graph&, Value)> ways[] = {
      [](Graph& g, Value x) { return g.Resize(x, Graph::kInput, {kBilinear}); },
      [](Graph& g, Value x) { return g.Resize(x, Graph::kInput, {kBilinear, 4}); },
      [](Graph& g, Value x) { return g.Resize(x, Graph::kInput, {kBilinearCorners}); },
      [](Graph& g, Value x) { return g.Resize(x, Graph::kInput, {kNearest}); },
      [](Graph& g, Value x) { return g.Crop(g.Apply(x, op::Upsample{8, 4}), Graph::kInput, {1}); },
      [](Graph& g, Value x) { return g.Resize(g.Resize(Graph::kInput, x), Graph::kInput); },
      [](Graph& g, Value /*x*/) { return g.Apply(Graph::kInput, op::Scale{20}); },
  };
  for (int i = 0; const auto& way : ways) {
    for (const int classes : {2, 16, 150}) {
      SCOPED_TRACE(fmt::format("way {} with {} classes", i, classes));
      Graph graph(classes);
      const Value coarse = graph.Apply(Graph::kInput, op::AveragePool{4, 4});
      graph.AddOutput({way(graph, graph.Apply(coarse, op::Scale{20}))});
      EXPECT_LT(Error(graph, {{29, 38}}), 5e-6);
      EXPECT_LT(Error(graph, {.size = {29, 38}, .images = 1 + i % 2, .scored = true}), 5e-6);
    }
    ++i;
  }
}

// On a GPU, the maps after a convolution have 16 bits.
TEST(Fused, EachKernelInMixedPrecision) {
  for (const int channels : {12, 72}) {
    const Graph graph = Build(32, [&](Graph& g, Value x) {
      const Value wide = g.BatchNorm("n1", g.Conv("c1", x, {.channels = channels}));
      const Value low = g.MaxPool(g.Conv("c2", wide, {channels, 3, 1, 2, 2, channels}), {3, 2, 1});
      return g.Concat({wide, g.Relu(g.Add(g.BatchNorm("n2", g.Resize(low, wide)), wide))});
    });
    // Rounding tips some maxima and ReLUs the other way.
    EXPECT_LT(Error(graph, {{23, 18}}, Arithmetic::kMixed), 0.15);
    EXPECT_LT(Error(graph, {.size = {23, 18}, .scored = true}, Arithmetic::kMixed), 0.15);
  }
}

TEST(Fused, RandomGraphs) {
  std::vector<double> errors;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed, Purpose::kSynthetic);
    const Graph graph = RandomGraph(random);
    const Trial trial{{random.Between(4, 9), random.Between(4, 9)}, 3, seed % 2 == 0, true};
    errors.push_back(Error(graph, trial, Arithmetic::kFloat32, 1));
  }
  // Rounding may tip a ReLU or a maximum the other way, in a few.
  EXPECT_LE(std::ranges::count_if(errors, [](double error) { return error > 1e-4; }), 4);
  EXPECT_LT(std::ranges::max(errors), 0.5);
}

}  // namespace
}  // namespace fcnseg::testing
