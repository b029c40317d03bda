#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/record_function.h>

#include <numeric>
#include <sstream>

#include "models/catalog.h"
#include "runtime/cpu_executor.h"
#include "shapes_model.h"
#include "tiny_training.h"
#include "torch/executor/torch_executor.h"
#include "torch/executor/torch_inference.h"
#include "torch/fused/device_kernels.h"
#include "torch/train/validation.h"

// The best device at hand against the CPU. Without a GPU, the CPU stands in for it.
namespace fcnseg::testing {
namespace {

constexpr int kPastCapture = 12;  // Runs after which a GPU is replaying a graph.

// Trains with LibTorch's own ops.
class PlainCpu : public TorchDevice {
 public:
  [[nodiscard]] std::unique_ptr<DeviceKernels> MakeKernels(
      Arithmetic /*arithmetic*/) const override {
    return nullptr;
  }
};

// Each tensor's error as a share of its largest value or of 1, since variances run into hundreds.
double Deviation(Outcome actual, Outcome expected) {
  for (auto& [name, tensor] : expected) {
    const at::Tensor scale = tensor.abs().max().clamp_min(1);
    actual[name] = actual[name].div(scale);
    tensor = tensor.div(scale);
  }
  return Difference(actual, expected);
}

TEST(Device, GivesTheLogitsOfTheCpuEngine) {
  Random random(0, Purpose::kSynthetic);
  SerialFor serial;
  const auto device = OpenDevice({});
  const std::vector<const char*> names =
      device->id().is_cpu() ? std::vector{"unet-resnet18"}
                            : std::vector{"unet-resnet18",   "fastfcn-resnet50", "deconv-resnet34",
                                          "pspnet-resnet18", "fcn8s-vgg16",      "fcn32s-alexnet"};
  for (const char* name : names) {
    SCOPED_TRACE(name);
    const Graph graph = BuildGraph(FindArchitecture(name), 5);
    const Weights weights = RandomWeights(graph, random);
    const auto engine = MakeCpuExecutor(graph, weights, serial);
    const auto exact = MakeTorchExecutor(graph, weights, Arithmetic::kFloat32, device);
    const auto fast = MakeTorchExecutor(graph, weights, Arithmetic::kMixed, device);
    for (int run = 0; run <= kPastCapture; ++run) {
      const Size size = run < kPastCapture ? Size{35, 24} : Size{19, 40};
      const FeatureMap input = RandomMap(size, 3, random);
      FeatureMap expected(size, 5);
      FeatureMap actual(size, 5);
      engine->Logits(input.view(), expected.view());
      exact->Logits(input.view(), actual.view());
      EXPECT_LT(RelativeError(actual.values, expected.values), 1e-4);
      if (device->id().is_cpu() && run > 0) continue;
      fast->Logits(input.view(), actual.view());
      EXPECT_THAT(RelativeError(actual.values, expected.values),
                  ::testing::AllOf(::testing::Gt(1e-4), ::testing::Lt(0.1)));
    }
  }
}

TEST(Device, FindsTheBestOfManyClassesAtALargeSize) {
  Graph graph(40);
  graph.AddOutput({graph.Relu(Graph::kInput)});  // Which makes ties.
  Random random(0, Purpose::kSynthetic);
  const std::vector<float> values = RandomValues(Index{6} * 8 * 40, random, -1, 0.05);
  const at::Tensor input = ViewOf(values.data(), {1, 6, 8, 40});
  TorchInference inference(graph, {}, Arithmetic::kFloat64, OpenDevice({}));
  EXPECT_TRUE(
      inference.Labels(input, {800, 600})
          .equal(at::upsample_bilinear2d(inference.Logits(input), {600, 800}, false)[0].argmax(0)));
}

TEST(Device, CountsPixelsAsEvalDoes) {
  ShapesModel shapes;
  LabelTable& labels = shapes.model.labels;
  labels.ignore = std::exchange(labels.classes[1].values, {});
  ConfusionMatrix expected =
      CountShare(shapes.model, shapes.dataset.examples, Alone(), shapes.serial, shapes.silent);
  ConfusionMatrix actual =
      CountOnDevice(shapes.model, shapes.dataset.examples,
                    Alone(Arithmetic::kFloat32, OpenDevice({})), shapes.silent);
  // Rounding may settle a near tie the other way.
  for (std::size_t i = 0; i < expected.counts().size(); ++i) {
    EXPECT_NEAR(actual.counts()[i], expected.counts()[i], 2);
  }
  const auto total = [](ConfusionMatrix& m) {
    return std::reduce(m.counts().begin(), m.counts().end());
  };
  EXPECT_EQ(total(actual), total(expected));
  EXPECT_GT(total(actual), 10'000);
  const auto ranked = actual.RankImages();
  ASSERT_EQ(ranked.size(), 5);
  for (std::size_t i = 0; const auto& image : expected.RankImages()) {
    EXPECT_NEAR(ranked[i++].miou, image.miou, 1e-3);
  }
}

TEST(Device, TrainsAsTheCpuDoes) {
  for (const OptimizerKind optimizer : {OptimizerKind::kSgd, OptimizerKind::kAdamW}) {
    Recipe recipe = kTinyRecipe;
    recipe.optimizer = optimizer;
    recipe.accumulate = optimizer == OptimizerKind::kSgd ? 1 : 2;
    recipe.dice = optimizer == OptimizerKind::kSgd ? 1 : 0;
    recipe.lr = 0.002;
    const auto train = [&](const Site& site) {
      return TrainTiny(site, recipe, TinyGraph(), kPastCapture);
    };
    const Outcome expected = train(Alone());
    EXPECT_LT(Deviation(train(Alone(Arithmetic::kFloat64, OpenDevice({}))), expected), 1e-6);
    EXPECT_LT(Deviation(train(Alone(Arithmetic::kFloat32, OpenDevice({}))), expected), 1e-3);
    // A CPU's kernels would leave layers so narrow in float32.
    const auto gpu = OpenDevice({});
    const auto narrowing = gpu->id().is_cpu() ? std::make_shared<PlainCpu>() : gpu;
    EXPECT_THAT(Deviation(train(Alone(Arithmetic::kMixed, narrowing)), expected),
                ::testing::AllOf(::testing::Gt(1e-4), ::testing::Lt(0.05)));
  }
}

// The first of two ranks that have the same numbers. On a GPU, each sum goes through NCCL too.
class Twin final : public Ranks {
 public:
  Twin(c10::Device device, Ranks& alone) : Ranks({.ranks = 2}), device_(device), alone_(alone) {}

  std::future<void> StartSum(Numbers numbers) override {
    std::visit(
        [&]<typename T>(std::span<T> span) {
          at::from_blob(span.data(), {std::ssize(span)}, at::device(device_).dtype<T>()).mul_(2);
        },
        numbers);
    return alone_.StartSum(numbers);
  }

 private:
  c10::Device device_;
  Ranks& alone_;
};

Outcome TrainAsTwin(const std::shared_ptr<TorchDevice>& device, Arithmetic arithmetic) {
  Ranks alone;
  Twin hosts(at::kCPU, alone);
  Twin devices(device->id(), device->Join(alone));
  Recipe recipe = kTinyRecipe;
  recipe.optimizer = OptimizerKind::kSgd;
  recipe.lr = 0.002;
  return TrainTiny({device, hosts, devices, arithmetic}, recipe, TinyGraph(), kPastCapture);
}

TEST(Device, TrainsAmongRanksAsTheCpuDoes) {
  const Outcome expected = TrainAsTwin(OpenDevice(Device::kCpu), Arithmetic::kFloat64);
  EXPECT_LT(Deviation(TrainAsTwin(OpenDevice({}), Arithmetic::kFloat64), expected), 1e-6);
  EXPECT_LT(Deviation(TrainAsTwin(OpenDevice({}), Arithmetic::kMixed), expected), 0.05);
}

// Writes down the outermost ops of repeatable work, with their shapes and scalar arguments.
class TracingCpu final : public PlainCpu {
 public:
  static inline std::vector<std::string> traces;

  [[nodiscard]] std::function<void()> Repeatable(std::function<void()> work) const override {
    return [work] {
      traces.emplace_back();
      const auto handle = at::addThreadLocalCallback(at::RecordFunctionCallback(Enter, Leave)
                                                         .needsInputs(true)
                                                         .scopes({at::RecordScope::FUNCTION}));
      work();
      at::removeCallback(handle);
    };
  }

 private:
  static bool IsOp(const at::RecordFunction& op) {
    return std::string_view(op.name()).starts_with("aten::");
  }
  static std::unique_ptr<at::ObserverContext> Enter(const at::RecordFunction& op) {
    if (!IsOp(op) || depth_++ > 0) return nullptr;
    std::ostringstream line;
    line << op.name();
    for (const c10::IValue& input : op.inputs()) {
      if (input.isScalar()) line << ' ' << input.toScalar().toDouble();
      if (!input.isTensor() || !input.toTensor().defined()) continue;
      const at::Tensor& tensor = input.toTensor();
      line << ' ' << tensor.sizes();
      if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) line << tensor.item<double>();
    }
    traces.back() += line.str() + '\n';
    return nullptr;
  }
  static void Leave(const at::RecordFunction& op, at::ObserverContext* /*context*/) {
    if (IsOp(op)) --depth_;
  }

  static inline int depth_ = 0;
};

TEST(Device, EveryStepIsTheSameWorkAndReadsNothingBack) {
  std::ignore = TrainAsTwin(std::make_shared<TracingCpu>(), Arithmetic::kMixed);
  ASSERT_EQ(TracingCpu::traces.size(), kPastCapture);
  const std::string& first = TracingCpu::traces[0];
  EXPECT_THAT(first, ::testing::HasSubstr("aten::native_batch_norm_backward"));
  EXPECT_THAT(first,
              ::testing::Not(::testing::ContainsRegex("aten::(item|_local_scalar|nonzero|equal)")));
  EXPECT_EQ(std::ranges::count(TracingCpu::traces, first), kPastCapture);
}

TEST(Device, RunningOutOfMemoryHasARemedy) {
  const auto device = OpenDevice({});
  const auto exhaust = [&] {
    TORCH_CHECK_WITH(OutOfMemoryError, !device->id().is_cpu(), "as a GPU would say");
    std::ignore = at::full({std::int64_t{1} << 42}, 0, device->id());
  };
  EXPECT_THAT([&] { WithinGpuMemory("Ask for less.", exhaust); },
              FailsWith("the GPU ran out of memory.\nAsk for less."));
}

}  // namespace
}  // namespace fcnseg::testing
