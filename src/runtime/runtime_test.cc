#include <cstdlib>

#include "base/thread_pool.h"
#include "graph/shapes.h"
#include "models/catalog.h"
#include "random_weights.h"
#include "runtime/arena.h"
#include "runtime/cpu_executor.h"
#include "runtime/memory_plan.h"

namespace {
thread_local fcnseg::Index allocations = 0;
}

// Not inlined, or GCC takes malloc's pairing with delete for a mistake.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

// The engine's results are compared with LibTorch's in torch/executor.
namespace fcnseg::testing {
namespace {

TEST(Arena, LiveBlocksNeverOverlap) {
  Random random(0, Purpose::kSynthetic);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Block> blocks(random.Between(1, 30));
    for (Block& block : blocks) {
      block = {random.Between(1, 100), random.Between(0, 20)};
      block.last = block.first + random.Between(0, 6);
    }
    const auto [offsets, size] = LayOutArena(blocks);
    for (std::size_t a = 0; a < blocks.size(); ++a) {
      ASSERT_LE(offsets[a] + blocks[a].size, size);
      for (std::size_t b = 0; b < a; ++b) {
        if (blocks[a].last < blocks[b].first || blocks[b].last < blocks[a].first) continue;
        ASSERT_TRUE(offsets[a] + blocks[a].size <= offsets[b] ||
                    offsets[b] + blocks[b].size <= offsets[a]);
      }
    }
  }
}

TEST(Arena, AChainNeedsTwoBlocks) {
  const std::vector<Block> chain = {{10, 0, 1}, {10, 1, 2}, {10, 2, 3}, {10, 3, 4}};
  EXPECT_EQ(LayOutArena(chain).size, 20);
}

TEST(Fuse, LeavesResNetWithOnlyConvolutionsAndOnePool) {
  const Graph graph = ForPrediction(BuildGraph(FindArchitecture("fcn-resnet50"), 21));
  const Value scores = graph[graph.logits()].inputs[0];
  const std::vector<Layer> layers = Fuse(graph, {scores});
  EXPECT_EQ(layers.size(), 53 + 1 + 2);

  // At most two maps of 2048 channels are alive at once, and two of 512.
  const MemoryPlan plan = PlanMemory(graph, layers, InferSizes(graph, {520, 520}));
  EXPECT_LE(plan.floats, 65 * 65 * (2 * 2048 + 2 * 512));
}

TEST(CpuExecutor, ResultsDependOnNeitherThreadsNorEarlierSizes) {
  Random random(0, Purpose::kSynthetic);
  for (const char* name : {"unet-resnet18", "deconv-resnet18"}) {
    const Graph graph = BuildGraph(FindArchitecture(name), 3);
    const Weights weights = RandomWeights(graph, random);
    ThreadPool one(1);
    ThreadPool five(5);
    const auto reused = MakeCpuExecutor(graph, weights, five);
    for (const Size size : {Size{150, 97}, Size{9, 30}, Size{200, 210}, Size{150, 97}}) {
      const FeatureMap input = RandomMap(size, 3, random);
      FeatureMap expected(size, 3);
      FeatureMap actual(size, 3);
      MakeCpuExecutor(graph, weights, one)->Logits(input.view(), expected.view());
      reused->Logits(input.view(), actual.view());
      EXPECT_EQ(RelativeError(actual.values, expected.values), 0) << name << ToString(size);
    }
  }
}

TEST(CpuExecutor, ForksRunAtOnceAndGiveTheSameResults) {
  Random random(0, Purpose::kSynthetic);
  const Graph graph = BuildGraph(FindArchitecture("unet-resnet18"), 3);
  const Weights weights = RandomWeights(graph, random);
  const FeatureMap input = RandomMap({70, 45}, 3, random);
  const auto logits_of = [&](Executor& executor) {
    FeatureMap logits(input.size, 3);
    executor.Logits(input.view(), logits.view());
    return logits.values;
  };
  SerialFor serial;
  const std::vector<float> exact = logits_of(*MakeCpuExecutor(graph, weights, serial));
  for (const Precision precision : {Precision::kFloat32, Precision::kFast}) {
    const std::vector<float> expected =
        logits_of(*MakeCpuExecutor(graph, weights, serial, precision));
    EXPECT_LT(RelativeError(expected, exact), 1e-2);
    const auto original = MakeCpuExecutor(graph, weights, serial, precision);
    ThreadPool users(3);
    users(3, [&](Index /*user*/, int /*worker*/) {
      ThreadPool own(2);
      const auto fork = original->Fork(own);
      // Weights are packed for one run, then to keep, and then not at all.
      for (int run = 0; run < 3; ++run) EXPECT_EQ(RelativeError(logits_of(*fork), expected), 0);
    });
  }
}

TEST(CpuExecutor, ASteadyRunAllocatesNothing) {
  Random random(0, Purpose::kSynthetic);
  for (const char* name : {"deconv-resnet18", "fastfcn-resnet18", "fcn32s-googlenet"}) {
    const Graph graph = BuildGraph(FindArchitecture(name), 3);
    SerialFor serial;
    const auto executor =
        MakeCpuExecutor(graph, RandomWeights(graph, random), serial, Precision::kFast);
    const FeatureMap input = RandomMap({70, 45}, 3, random);
    for (const Size size : {input.size, Size{100, 60}}) {
      LabelMap labels(size);
      for (int run = 0; run < 2; ++run) executor->Labels(input.view(), labels.view());
      const Index before = allocations;
      executor->Labels(input.view(), labels.view());
      EXPECT_EQ(allocations - before, 0) << name << " to " << ToString(size);
    }
  }
}

}  // namespace
}  // namespace fcnseg::testing
