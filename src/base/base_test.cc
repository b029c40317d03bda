#include <sys/wait.h>

#include <atomic>
#include <csignal>

#include "base/atomic_file.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/prefetcher.h"
#include "base/thread_pool.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

using std::string_view_literals::operator""sv;

TEST(ParseSize, ReadsWidthFirstAndRefusesTheRest) {
  EXPECT_EQ(ParseSize("480x360"), (Size{480, 360}));
  EXPECT_EQ(ParseSize("480 X 360"), (Size{480, 360}));
  EXPECT_EQ(ParseSize("64"), (Size{64, 64}));
  for (const char* text : {"", "x", "0x5", "-1x5", "5x", "1.5x2", "2x3x4", "99999x99999"}) {
    EXPECT_THROW(std::ignore = ParseSize(text), OptionError) << text;
  }
}

TEST(Hash, IsXxh3) { EXPECT_EQ(HashOf(""sv), 0x2D06800538D394C2U); }

TEST(Random, DependsOnSeedPurposeAndEachKey) {
  const auto first = Random(1, Purpose::kOrder, {2, 3}).Bits();
  EXPECT_EQ(Random(1, Purpose::kOrder, {2, 3}).Bits(), first);
  EXPECT_NE(Random(2, Purpose::kOrder, {2, 3}).Bits(), first);
  EXPECT_NE(Random(1, Purpose::kAugment, {2, 3}).Bits(), first);
  EXPECT_NE(Random(1, Purpose::kOrder, {3, 2}).Bits(), first);
}

TEST(Random, NormalHasMeanZeroAndVarianceOne) {
  constexpr int kDraws = 100'000;
  Random random(0, Purpose::kWeights);
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < kDraws; ++i) {
    const double value = random.Normal();
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / kDraws, 0, 0.015);
  EXPECT_NEAR(squares / kDraws, 1, 0.02);
}

TEST(ThreadPool, RunsEachPieceOnceAndNeverSharesAWorker) {
  ThreadPool pool(5);
  std::vector<std::atomic<int>> busy(pool.workers());
  for (int job = 0; job < 2000; ++job) {
    std::vector<int> runs(job % 37);
    pool(std::ssize(runs), [&](Index piece, int worker) {
      EXPECT_EQ(++busy.at(worker), 1);
      ++runs[piece];
      --busy[worker];
    });
    ASSERT_THAT(runs, ::testing::Each(1));
  }
}

TEST(ThreadPool, PassesOnAnExceptionAndStaysUsable) {
  ThreadPool pool(3);
  const auto fail = [](Index piece, int /*worker*/) {
    if (piece == 7) throw Error({.cause = "piece 7"});
  };
  EXPECT_THAT([&] { pool(100, fail); }, FailsWith("piece 7"));
  std::atomic<Index> sum = 0;
  pool(100, [&](Index piece, int /*worker*/) { sum += piece; });
  EXPECT_EQ(sum, 4950);
}

TEST(Prefetcher, KeepsTheOrderAndGoesOnAfterAFailure) {
  Prefetcher<Index> squares(4, 3, [](Index i) {
    if (i == 2) throw Error({.cause = "two"});
    return i * i;
  });
  EXPECT_EQ(squares.Next(), 0);
  EXPECT_EQ(squares.Next(), 1);
  EXPECT_THAT([&] { squares.Next(); }, FailsWith("two"));
  EXPECT_EQ(squares.Next(), 9);
}

TEST(AtomicFile, ReplacesOnlyWhenAsked) {
  const TemporaryFolder folder;
  WriteFile(folder / "a", "one"sv, IfExists::kFail);
  EXPECT_THAT([&] { WriteFile(folder / "a", "two"sv, IfExists::kFail); },
              FailsWith("already exists"));
  EXPECT_EQ(ReadText(folder / "a"), "one");
  WriteFile(folder / "a", "three"sv, IfExists::kReplace);
  EXPECT_EQ(ReadText(folder / "a"), "three");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 1);
}

TEST(AtomicFile, AKillWhileWritingKeepsTheOldFile) {
  const TemporaryFolder folder;
  const auto file = folder.Write("model", "old"sv);
  const pid_t child = fork();
  if (child == 0) {
    AtomicFile output(file);
    output.Write("half of the new"sv);
    raise(SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  ASSERT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(ReadText(file), "old");
}

}  // namespace
}  // namespace fcnseg::testing
