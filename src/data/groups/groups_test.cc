#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/random.h"
#include "base/thread_pool.h"
#include "data/groups/hold_out.h"
#include "data/groups/similarity.h"
#include "image/orientation.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

// Noise that depends on `scene`, plus weaker noise that depends on `variant`.
std::shared_ptr<const ImageSignature> MakeSignature(std::uint64_t scene, std::uint64_t variant,
                                                    int orientation = 1) {
  Random scene_random(scene, Purpose::kSynthetic);
  Random variant_random(scene, Purpose::kSynthetic, {variant});
  Image image({32, 32});
  for (std::uint8_t& value : image.values) {
    value = scene_random.Between(0, 200) + variant_random.Between(0, 20);
  }
  return ComputeSignature(Upright(std::move(image), orientation));
}

// The pages of stacks with these sizes. An example's fingerprint is its index, and so its node.
std::vector<Example> MakeStacks(const std::vector<int>& sizes) {
  std::vector<Example> examples;
  for (const auto [stack, size] : std::views::enumerate(sizes)) {
    for (int page = 1; page <= size; ++page) {
      examples.push_back(
          {.files = {.image = fmt::format("{}.tif", stack), .image_page = {.number = page}},
           .fingerprint = examples.size()});
    }
  }
  return examples;
}

HoldOut Choose(const std::vector<Example>& examples, const Recipe& recipe,
               const TrainingRecord& inherited = {}) {
  SerialFor serial;
  const NeighborGraph graph = BuildNeighborGraph(examples, serial);
  HoldOut hold_out = ChooseHoldOut(graph, examples, graph.example_nodes, recipe, inherited);
  std::ranges::sort(hold_out.validation);
  return hold_out;
}

// Whether a held-out page is next to a training page of its stack.
bool Leaks(const std::vector<Example>& pages, const HoldOut& hold_out) {
  return std::ranges::any_of(hold_out.validation, [&](int page) {
    return std::ranges::any_of(std::array{page - 1, page + 1}, [&](int other) {
      return other >= 0 && other < std::ssize(pages) &&
             pages[other].files.image == pages[page].files.image &&
             !std::ranges::contains(hold_out.validation, other) &&
             !std::ranges::contains(hold_out.gap, other);
    });
  });
}

TEST(FindMatches, FindsTurnedCopiesAmongThousandsOnAnyThreadCount) {
  std::vector<std::shared_ptr<const ImageSignature>> owned;
  std::vector<const ImageSignature*> signatures(3000);
  for (int i = 0; i < std::ssize(signatures); ++i) {
    signatures[i] = owned.emplace_back(MakeSignature(i / 2, i, 1 + i * i % 11 % 8)).get();
  }
  for (const int thread_count : {1, 3}) {
    ThreadPool pool(thread_count);
    const auto matches = FindMatches(signatures, kNearDuplicateSimilarity, pool);
    for (int i = 0; i < std::ssize(matches); ++i) {
      ASSERT_EQ(matches[i].size(), 1) << i;
      EXPECT_EQ(matches[i][0].index, i ^ 1);
    }
  }
}

TEST(ChooseHoldOut, RandomStacksGiveAboutTheFractionWithoutALeak) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, Purpose::kSynthetic);
    std::vector<int> sizes = {random.Between(20, 200)};
    for (int count = random.Between(0, 8); count > 0; --count)
      sizes.push_back(random.Between(1, 60));
    const std::vector<Example> pages = MakeStacks(sizes);
    const double fraction = random.Uniform(0.1, 0.6);
    const HoldOut hold_out = Choose(pages, {.val_fraction = fraction, .seed = seed});
    const double ratio = static_cast<double>(hold_out.validation.size()) /
                         (fraction * static_cast<double>(pages.size()));
    EXPECT_THAT(ratio, ::testing::AllOf(::testing::Ge(0.5), ::testing::Le(2)));
    EXPECT_LT(hold_out.validation.size() + hold_out.gap.size(), pages.size());
    EXPECT_TRUE(hold_out.is_gap_complete);
    EXPECT_FALSE(Leaks(pages, hold_out));
  }
}

TEST(ChooseHoldOut, FoldsCoverEachPageOnceWithoutALeak) {
  for (const std::vector<int>& sizes :
       {std::vector{40}, {9, 9}, {30, 2, 1, 7}, {3, 3, 3, 3, 3, 3}}) {
    const std::vector<Example> pages = MakeStacks(sizes);
    Nodes held_out;
    for (const char* fold : {"1/4", "2/4", "3/4", "4/4"}) {
      const HoldOut hold_out = Choose(pages, {.fold = fold});
      EXPECT_FALSE(hold_out.validation.empty());
      EXPECT_FALSE(Leaks(pages, hold_out));
      held_out.append_range(hold_out.validation);
    }
    std::ranges::sort(held_out);
    EXPECT_TRUE(std::ranges::equal(held_out, std::views::iota(0, static_cast<int>(pages.size()))));
  }
}

TEST(ChooseHoldOut, AShortStackStillTrains) {
  for (int size = 2; size < 9; ++size) {
    const std::vector<Example> pages = MakeStacks({size});
    const HoldOut hold_out = Choose(pages, {.val_fraction = 0.2});
    EXPECT_FALSE(hold_out.validation.empty());
    EXPECT_LT(hold_out.validation.size() + hold_out.gap.size(), size);
    EXPECT_EQ(Leaks(pages, hold_out), size == 2);
    EXPECT_EQ(hold_out.is_gap_complete, size > 2);
  }
}

TEST(ChooseHoldOut, StillScenesAreHeldOutWholeUnlessThereIsOnlyOne) {
  for (const std::uint64_t scene_count : {1, 2}) {
    std::vector<Example> frames(30);
    for (std::uint64_t i = 0; i < frames.size(); ++i) {
      frames[i] = {.fingerprint = i, .signature = MakeSignature(i % scene_count, i)};
    }
    const HoldOut hold_out = Choose(frames, {.val_fraction = 0.2});
    EXPECT_EQ(hold_out.validation.size(), scene_count == 1 ? 6 : 15);
    EXPECT_EQ(hold_out.gap.size(), scene_count == 1 ? 3 : 0);
    EXPECT_EQ(hold_out.is_gap_complete, scene_count == 2);
  }
}

TEST(ChooseHoldOut, AvoidsTheParentsPagesAndTheirNeighbors) {
  const TrainingRecord parent{.trained_on = std::views::iota(Fingerprint{0}, Fingerprint{30}) |
                                            std::ranges::to<std::set>()};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const HoldOut hold_out = Choose(MakeStacks({60}), {.val_fraction = 0.2, .seed = seed}, parent);
    EXPECT_NEAR(hold_out.validation.size(), 12, 3);
    EXPECT_GT(hold_out.validation.front(), 30);
  }
}

TEST(ChooseHoldOut, AvoidsBlocksWithoutLabels) {
  std::vector<Example> pages = MakeStacks({50});
  for (int i = 20; i < 30; ++i) pages[i].pixels = {{0, 5}, {1, 5}};
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(Choose(pages, {.val_fraction = 0.2, .seed = seed}).validation.front(), 20);
  }
}

TEST(FindResamplingGroups, KeepsStacksWholeButCutsASingleOneIntoRuns) {
  SerialFor serial;
  const auto count_runs = [&](const std::vector<int>& sizes) {
    std::vector<std::int64_t> groups = FindResamplingGroups(MakeStacks(sizes), serial);
    return std::ranges::unique(groups).begin() - groups.begin();
  };
  EXPECT_EQ(count_runs({20, 20, 20, 20}), 4);
  EXPECT_EQ(count_runs({100}), 10);
  EXPECT_EQ(count_runs({4}), 1);
}

}  // namespace
}  // namespace fcnseg::testing
