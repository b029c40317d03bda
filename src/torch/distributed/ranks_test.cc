#include "shapes_model.h"
#include "tiny_training.h"
#include "torch/distributed/mpi_ranks.h"
#include "torch/train/validation.h"

// Run under mpirun. Each rank also trains alone on the CPU, and compares. With a GPU for each rank,
// they train together there, through NCCL.
namespace fcnseg::testing {
namespace {

constexpr double kTolerance = 1e-8;

Ranks& World() {
  static const std::unique_ptr<Ranks> world = [] {
    std::unique_ptr<Ranks> ranks;
    FcnsegJoinMpi(ranks);
    return ranks;
  }();
  return *world;
}

const Site& Together() {
  static const Site site = [] {
    const auto device = OpenDevice({}, World().seat().rank_on_host);
    return Site{device, World(), device->Join(World()), Arithmetic::kFloat64};
  }();
  return site;
}

TEST(Ranks, TrainAsOneProcessDoes) {
  ASSERT_EQ(World().size(), 2);
  for (const OptimizerKind optimizer : {OptimizerKind::kSgd, OptimizerKind::kAdamW}) {
    for (const int accumulate : {1, 2}) {
      Recipe recipe = kTinyRecipe;
      recipe.optimizer = optimizer;
      recipe.accumulate = accumulate;
      recipe.dice = optimizer == OptimizerKind::kSgd ? 0 : 1;
      EXPECT_LT(Difference(TrainTiny(Together(), recipe), TrainTiny(Alone(), recipe)), kTolerance);
    }
  }
}

// Where it is asked to sum one of some counts of numbers, it acts as if all ranks had its own.
class Forgetful final : public Ranks {
 public:
  explicit Forgetful(std::vector<std::size_t> counts)
      : Ranks(World().seat()), counts_(std::move(counts)) {}

  std::future<void> StartSum(Numbers numbers) override {
    const auto doubles = std::get<std::span<double>>(numbers);
    if (std::ranges::count(counts_, doubles.size()) == 0) return World().StartSum(numbers);
    // Never quite zero, since a rank that skipped a step would leave the other waiting.
    for (double& value : doubles) value = value * size() + 1e-30;
    return Ranks::StartSum(numbers);
  }

 private:
  std::vector<std::size_t> counts_;
};

TEST(Ranks, TheComparisonNoticesEachSumThatIsLeftOut) {
  const auto error = [](std::vector<std::size_t> on_host, std::vector<std::size_t> on_device) {
    Forgetful hosts(std::move(on_host));
    Forgetful devices(std::move(on_device));
    const Site site{std::make_shared<TorchDevice>(), hosts, devices, Arithmetic::kFloat64};
    return Difference(TrainTiny(site), TrainTiny(Alone()));
  };
  // A normalisation sums 3 numbers for each channel forwards, and 2 backwards. These have 8.
  EXPECT_LT(error({}, {}), kTolerance);
  EXPECT_GT(error({}, {24}), 1e-3) << "normalising forwards";
  EXPECT_GT(error({}, {16}), 1e-3) << "normalising backwards";
  EXPECT_GT(error({1}, {}), 1e-3) << "a mean for each rank's loss";
}

TEST(Ranks, ScoreAsOneProcessDoes) {
  ShapesModel shapes;
  for (const std::size_t images : {5, 1}) {
    const auto count = [&](const Site& site) {
      return CountShare(shapes.model, std::span(shapes.dataset.examples).first(images), site,
                        shapes.serial, shapes.silent);
    };
    ConfusionMatrix together = count(Together());
    SumOverRanks(together, World());
    ConfusionMatrix alone = count(Alone(Arithmetic::kFloat32, Together().device));
    EXPECT_THAT(together.counts(), ::testing::ElementsAreArray(alone.counts()));
    EXPECT_EQ(together.overlaps(), alone.overlaps());
    EXPECT_GT(alone.Score().miou, 0);
  }
}

}  // namespace
}  // namespace fcnseg::testing
