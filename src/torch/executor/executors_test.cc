#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/max_pool2d.h>
#include <fmt/format.h>

#include "base/thread_pool.h"
#include "graph/padding.h"
#include "models/catalog.h"
#include "random_graph.h"
#include "random_weights.h"
#include "runtime/cpu_executor.h"
#include "runtime/stitching.h"
#include "torch/executor/network.h"
#include "torch/executor/torch_executor.h"

// The CPU engine, with all its fusing and planning, against plain LibTorch in double precision.
namespace fcnseg::testing {
namespace {

constexpr double kTolerance = 1e-4;

void Compare(const Graph& graph, const std::vector<Size>& sizes, Random& random) {
  const Weights weights = RandomWeights(graph, random);
  ThreadPool pool(2);
  const auto engine = MakeCpuExecutor(graph, weights, pool);
  const auto reference = MakeTorchExecutor(graph, weights, Arithmetic::kFloat64);
  for (const Size size : sizes) {
    SCOPED_TRACE(ToString(size));
    const FeatureMap input = RandomMap(size, graph[Graph::kInput].channels, random);
    FeatureMap actual(size, graph.classes());
    FeatureMap expected(size, graph.classes());
    engine->Logits(input.view(), actual.view());
    reference->Logits(input.view(), expected.view());
    ASSERT_LT(RelativeError(actual.values, expected.values), kTolerance);
  }
}

TEST(Executors, AgreeOnEveryHeadAndStride) {
  Random random(0, Purpose::kSynthetic);
  for (const char* head : {"unet", "fcn", "fcn4s", "deconv", "jpu-psp"}) {
    for (const int stride : {8, 16, 32}) {
      SCOPED_TRACE(fmt::format("{} at stride {}", head, stride));
      Compare(BuildGraph(FindArchitecture(fmt::format("{}-resnet18", head), stride), 5),
              {{1, 1}, {67, 45}, {2, 33}}, random);
    }
  }
}

TEST(Executors, AgreeOnBottlenecks) {
  Random random(0, Purpose::kSynthetic);
  Compare(BuildGraph(FindArchitecture("fcn-resnet50"), 21), {{97, 61}}, random);
}

TEST(Executors, AgreeOnTheOtherFamilies) {
  Random random(0, Purpose::kSynthetic);
  for (const char* name : {"deeplabv3-resnet18", "fastfcn-resnet18+paddleseg", "encnet-resnet18",
                           "jpu-aspp-resnet18+mmseg", "fcn8s-resnet50vd", "fcn8s-googlenet",
                           "fcn16s-googlenet+learned-bias", "unet-vgg16"}) {
    SCOPED_TRACE(name);
    Compare(BuildGraph(FindArchitecture(name), 5), {{1, 1}, {67, 45}}, random);
  }
}

// The network with its strides turned into dilations, on the image in a wide margin of zeros.
TEST(Stitching, EqualsTurningStridesIntoDilations) {
  Graph g;
  Value x = g.MaxPool(g.Relu(g.Conv("a", Graph::kInput, {8, 3, 2})), {3, 2});
  x = g.Relu(g.Conv("b", x, {8, 3, 2}));
  g.AddOutput({g.Resize(g.Conv("c", x, {4, 3}), Graph::kInput)});
  Random random(0, Purpose::kSynthetic);
  const Weights weights = RandomWeights(g, random);
  const auto conv = [&](const at::Tensor& in, const std::string& name, int dilation) {
    const Tensor& filter = weights.at(name + ".weight");
    return at::conv2d(in, at::from_blob(const_cast<float*>(filter.values().data()), filter.shape()),
                      {}, 1, at::IntArrayRef{0}, dilation);
  };
  SerialFor serial;
  const auto stitching = MakeStitchingExecutor(g, weights, serial);
  for (const Size size : {Size{41, 30}, Size{16, 17}, Size{3, 1}}) {
    const FeatureMap input = RandomMap(size, 3, random);
    constexpr int kHalfField = 1 + 2 + 4 + 8;
    at::Tensor y = at::constant_pad_nd(
        ChannelsFirst(ViewOf(input.values.data(), {1, size.height, size.width, 3})),
        std::vector<std::int64_t>(4, kHalfField));
    y = at::max_pool2d(conv(y, "a", 1).relu(), 3, 1, 0, 2);
    y = conv(conv(y, "b", 4).relu(), "c", 8).permute({0, 2, 3, 1}).contiguous();

    FeatureMap logits(size, 4);
    stitching->Logits(input.view(), logits.view());
    EXPECT_LT(
        RelativeError(logits.values, {y.data_ptr<float>(), static_cast<std::size_t>(y.numel())}),
        1e-5);
  }
}

// Padded layers see different borders in the two, so this holds outside the field of the edges.
TEST(Stitching, EqualsTheDilatedResNetAwayFromTheEdges) {
  const auto narrow = [](int stride, int dilation) {
    Graph g;
    const Value x = g.Relu(g.Conv("a", Graph::kInput, {16, 3, stride, 1}));
    const Value y = g.Conv("b", x, {16, 3, stride, dilation, dilation});
    const Value sum = g.Add(g.BatchNorm("norm", y), g.Conv("shortcut", x, {16, 1, stride}));
    const int last = dilation * dilation;
    g.AddOutput({g.Resize(g.Conv("c", g.Relu(sum), {3, 3, 1, last, last}), Graph::kInput)});
    return g;
  };
  Random random(0, Purpose::kSynthetic);
  const Weights weights = RandomWeights(narrow(2, 1), random);
  const FeatureMap input = RandomMap({37, 30}, 3, random);
  FeatureMap stitched(input.size, 3);
  FeatureMap dilated(input.size, 3);
  SerialFor serial;
  MakeStitchingExecutor(narrow(2, 1), weights, serial)->Logits(input.view(), stitched.view());
  MakeTorchExecutor(narrow(1, 2), weights)->Logits(input.view(), dilated.view());
  constexpr int kReach = 1 + 2 + 4;
  for (int y = kReach; y < 30 - kReach; ++y) {
    EXPECT_LT(RelativeError({stitched.At(kReach, y), stitched.At(37 - kReach, y)},
                            {dilated.At(kReach, y), dilated.At(37 - kReach, y)}),
              1e-5);
  }
  EXPECT_THAT(
      [&] {
        return MakeStitchingExecutor(BuildGraph(FindArchitecture("unet-resnet18"), 2), {}, serial);
      },
      FailsWith("cannot be stitched"));
}

TEST(Executors, AgreeOnLabelsAtAnySize) {
  Random random(0, Purpose::kSynthetic);
  Graph g;
  const Value scores = g.Conv("score", Graph::kInput, {7, 5, 4, 2});
  g.AddOutput({g.Resize(scores, Graph::kInput)});
  const Weights weights = RandomWeights(g, random);
  const FeatureMap input = RandomMap({45, 31}, 3, random);
  SerialFor serial;
  for (const Size size : {input.size, Size{200, 77}, Size{10, 9}}) {
    LabelMap actual(size);
    LabelMap expected(size);
    MakeCpuExecutor(g, weights, serial)->Labels(input.view(), actual.view());
    MakeTorchExecutor(g, weights, Arithmetic::kFloat64)->Labels(input.view(), expected.view());
    EXPECT_EQ(actual.values, expected.values) << ToString(size);
  }
}

TEST(Executors, AgreeOnWidelyPaddedChains) {
  int narrowed = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed, Purpose::kSynthetic);
    Graph g(2);
    Value x = Graph::kInput;
    for (int stage = 0; stage < 3; ++stage) {
      for (int layers = random.Between(1, 2); layers > 0; --layers) {
        const int kernel = random.Between(1, 4);
        const int padding = x == Graph::kInput ? random.Between(50, 100) : random.Between(0, 2);
        x = g.Relu(g.Conv(fmt::format("n{}", x), x,
                          {4, kernel, stage == 0 && layers == 1 ? random.Between(1, 2) : 1, padding,
                           1, 1, true}));
      }
      x = g.MaxPool(x, {random.Between(2, 3), 2, random.Between(0, 1), random.Chance(0.5)});
    }
    g.AddOutput({g.Resize(x, Graph::kInput)});
    narrowed += static_cast<int>(WithNarrowPadding(g).size() > g.size() + 1);
    Compare(g, {{random.Between(30, 50), random.Between(30, 50)}}, random);
  }
  EXPECT_GT(narrowed, 100);
}

TEST(Executors, AgreeOnRandomGraphs) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed, Purpose::kSynthetic);
    const Graph graph = RandomGraph(random);
    Compare(graph, {{random.Between(1, 12), random.Between(1, 12)}}, random);
  }
}

}  // namespace
}  // namespace fcnseg::testing
