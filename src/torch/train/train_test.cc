#include <ATen/ops/arange.h>
#include <ATen/ops/ones.h>

#include "tiny_training.h"
#include "torch/train/defaults.h"
#include "torch/train/optimizer.h"
#include "torch/train/schedule.h"
#include "torch/train/validation_plan.h"

namespace fcnseg::testing {
namespace {

// Two steps from 1, with gradients 2 and then -1, a rate of 0.1 and a decay of 0.5.
double AfterTwoSteps(OptimizerKind kind) {
  const at::Tensor parameter = at::ones({1}).set_requires_grad(true);
  Optimizer optimizer(kind,
                      {{.parameters = {{"p", parameter}}, .lr_factor = 0.5, .weight_decay = 0.5}});
  for (const double gradient : {2, -1}) {
    optimizer.ClearGradients();
    parameter.mul(gradient).sum().backward();
    optimizer.Step(0.2);
  }
  return parameter.item<double>();
}

TEST(Optimizer, MatchesWorkedSteps) {
  // Velocities 2.5 and 0.9 * 2.5 - 1 + 0.5 * 0.75 = 1.625.
  EXPECT_NEAR(AfterTwoSteps(OptimizerKind::kSgd), 0.75 - 0.1625, 1e-6);
  // The first step gives 0.95 - 0.1. Then the moments are 0.08 / 0.19 and 0.004996 / 0.001999.
  EXPECT_NEAR(AfterTwoSteps(OptimizerKind::kAdamW),
              0.85 * 0.95 - 0.1 * (0.08 / 0.19) / std::sqrt(0.004996 / 0.001999), 1e-6);
}

TEST(Schedule, WarmsUpThenDecaysByPoly) {
  const Schedule schedule({Budget::Unit::kIterations, 110}, 9, 1, 4);
  Recipe recipe{.lr = 2};
  EXPECT_DOUBLE_EQ(schedule.LearningRate(recipe, 0, 0), 0.2);
  EXPECT_GT(schedule.LearningRate(recipe, 6, 0.05), 1.9);
  EXPECT_NEAR(schedule.LearningRate(recipe, 55, 0.5), 2 * 0.535887, 1e-6);
  EXPECT_EQ(schedule.LearningRate(recipe, 110, 1), 0);

  // As in PaddleSeg, the decay has the 100 steps after the warm-up.
  recipe = {.lr = 2, .power = 2, .end_lr = 1, .warmup = 0, .warmup_iters = 10, .warmup_start = 0};
  EXPECT_DOUBLE_EQ(schedule.LearningRate(recipe, 5, 5 / 110.0), 1);
  EXPECT_DOUBLE_EQ(schedule.LearningRate(recipe, 60, 60 / 110.0), 1.25);
  recipe.schedule = ScheduleKind::kConstant;
  EXPECT_EQ(schedule.LearningRate(recipe, 60, 60 / 110.0), 2);
}

TEST(Schedule, CountsEpochsInFullBatchesAndValidatesLast) {
  const Schedule schedule({Budget::Unit::kEpochs, 8}, 367, 101, 4);
  EXPECT_EQ(schedule.total_steps(), 734);
  EXPECT_EQ(schedule.ValidationsDue(schedule.Progress(733, 0), 733), 7);
  EXPECT_EQ(schedule.ValidationsDue(schedule.Progress(734, 0), 734), 8);
  EXPECT_EQ(Schedule({Budget::Unit::kIterations, 1}, 367, 101, 4).ValidationsDue(1, 1), 1);
  EXPECT_EQ(Schedule({Budget::Unit::kSeconds, 60}, 9, 1, 4).Progress(1000, 15), 0.25);
}

TEST(PlanValidation, ValidatesLessOftenAndThenFewerImages) {
  const auto plan = [](Index images) {
    const auto [times, scored] = PlanValidation({.fixed = 2, .each_image = 0.125}, images, 300);
    return std::pair(times, scored);
  };
  EXPECT_EQ(plan(10), (std::pair<int, Index>(4, 10)));
  EXPECT_EQ(plan(50), (std::pair<int, Index>(2, 50)));
  EXPECT_EQ(plan(200), (std::pair<int, Index>(1, 200)));
  EXPECT_EQ(plan(2000), (std::pair<int, Index>(1, 128)));
}

TEST(Schedule, SpreadsWhatIsLeftOfTheTimeOverWhatIsLeftOfTheRun) {
  Schedule schedule({Budget::Unit::kSeconds, 60}, 9, 1, 4);
  schedule.Begin(0, 20);  // Reading the data took 20 seconds.
  EXPECT_EQ(schedule.Progress(1, 20), 0);
  EXPECT_EQ(schedule.Progress(1, 35, 10), 0.5);
  EXPECT_EQ(schedule.Progress(1, 50, 10), 1);
  schedule.Begin(0.5, 40);  // Resumed.
  EXPECT_EQ(schedule.Progress(1, 50), 0.75);
  schedule.Begin(0, 70);
  EXPECT_EQ(schedule.Progress(1, 71), 1);
}

TEST(ChooseRecipe, GivesEachPassOfEachRankASample) {
  const std::vector<Example> examples = {{.size = {64, 64}}};
  EXPECT_EQ(ChooseRecipe({}, examples, {2}).batch, 4);
  EXPECT_EQ(ChooseRecipe({.accumulate = 2}, examples, {3}).batch, 6);
  EXPECT_THAT([&] { return ChooseRecipe({.batch = 5, .accumulate = 2}, examples, {3}); },
              FailsWith("give 6 or more"));
}

TEST(ChooseRecipe, ScalesOneCameraAndFitsMixedPhotos) {
  using Rule = WorkingResolution::Rule;
  const auto choose = [](Size a, Size b) {
    return ChooseRecipe({}, std::vector<Example>{{.size = a}, {.size = b}});
  };
  EXPECT_EQ(choose({480, 360}, {360, 480}).resolution, (WorkingResolution{Rule::kScale, 1}));
  EXPECT_EQ(choose({2048, 1024}, {2048, 1024}).resolution, (WorkingResolution{Rule::kScale, 0.5}));
  EXPECT_EQ(choose({800, 800}, {900, 600}).resolution, (WorkingResolution{Rule::kLongSide, 384}));
  EXPECT_EQ(choose({100, 40}, {100, 40}).crop, (Size{128, 64}));
}

TEST(ChooseRecipe, ShrinksCropsAndPhotosToAShortTimeUnlessTheyAreGiven) {
  const std::vector<Example> photos = {{.size = {800, 800}}, {.size = {900, 600}}};
  const auto choose = [&](const TrainSettings& settings) {
    const Recipe recipe = ChooseRecipe(settings, photos, {.pixels_per_second = 1e6});
    return std::pair(recipe.crop.width, recipe.resolution.value);
  };
  EXPECT_EQ(choose({.seconds = 3600}), std::pair(320, 384.0));
  EXPECT_EQ(choose({.seconds = 270}), std::pair(256, 307.0));
  EXPECT_EQ(choose({.seconds = 10}), std::pair(160, 192.0));
  EXPECT_EQ(choose({.seconds = 10, .long_side = 500, .crop = Size{400, 400}}),
            std::pair(400, 500.0));
}

TEST(FitToPartition, SparesTheBackboneFewImagesAndTheRunManyValidations) {
  const auto fit = [](const TrainSettings& settings, int trained, int scored) {
    const Example example{.size = {64, 64}, .pixels = {{0, 9}, {1, 9}}};
    const Partition partition{std::vector(trained, example), std::vector(scored, example)};
    Recipe recipe = ChooseRecipe(settings, partition.train);
    FitToPartition(settings, partition, 2, recipe);
    return std::pair<double, int>(recipe.backbone_lr_factor, recipe.val_every);
  };
  EXPECT_EQ(fit({}, 5, 2), std::pair(0.04, 0));
  EXPECT_EQ(fit({}, 64, 30), std::pair(0.1, 75));
  EXPECT_EQ(fit({}, 1000, 30), std::pair(0.15, 0));
  EXPECT_EQ(fit({.weights = "none"}, 5, 2), std::pair(1.0, 0));
  EXPECT_EQ(fit({.val_every = 7, .backbone_lr_factor = 0.5}, 64, 30), std::pair(0.5, 7));
}

// One score layer whose logits are its biases, 0 and log 3: probabilities of 1/4 and 3/4.
class ConstantScores : public ::testing::Test {
 protected:
  ConstantScores() {
    const Value scores = graph.Conv("score", Graph::kInput, {.channels = 2, .bias = true});
    graph.AddOutput({scores});
    graph.AddOutput({scores, 0.5});
  }

  // The loss, and the biases after one step at a rate of 1.
  std::pair<double, Tensor> Step(const std::vector<float>& class_weights, const Batch& batch) {
    Learner learner(graph, weights, recipe, class_weights, Alone(Arithmetic::kFloat32));
    const double loss = learner.Step(*learner.Stage(batch, 0), 1).get();
    return {loss, learner.Snapshot().at("score.bias")};
  }

  Graph graph{1};
  Weights weights = {{"score.weight", Tensor({2, 1, 1, 1}, {0.0F, 0.0F})},
                     {"score.bias", Tensor({2}, {0.0F, std::log(3.0F)})}};
  Recipe recipe{.batch = 1, .crop = {3, 1}, .optimizer = OptimizerKind::kSgd};
};

TEST_F(ConstantScores, TheLossIsAWeightedMeanOfThePixelsNotIgnored) {
  const auto [loss, biases] = Step({3, 1}, {{0, 0, 0}, {0, 1, kIgnoreLabel}});
  EXPECT_NEAR(loss, 1.5 * (3 * std::log(4.0) + std::log(4.0 / 3)) / 4, 1e-6);
  // The gradient of class 0's bias is 1.5 * (3 * (1/4 - 1) + 1/4) / 4.
  EXPECT_NEAR(biases.values()[0], 0.75, 1e-6);
}

TEST_F(ConstantScores, ASummedLossIsReportedForEachPixel) {
  recipe.loss_reduction = LossReduction::kSum;
  const auto [loss, biases] = Step({1, 1}, {{0, 0, 0}, {0, 0, kIgnoreLabel}});
  EXPECT_NEAR(loss, 1.5 * std::log(4.0), 1e-6);
  EXPECT_NEAR(biases.values()[0], 1.5 * 2 * 0.75, 1e-6);
}

TEST_F(ConstantScores, MiningKeepsOnlyTheHardPixels) {
  recipe.ohem_threshold = {0.5};
  recipe.ohem_min_kept = 1;
  EXPECT_NEAR(Step({1, 1}, {{0, 0, 0}, {0, 1, 1}}).first, 1.5 * std::log(4.0), 1e-6);
  recipe.ohem_min_kept = 3;
  EXPECT_NEAR(Step({1, 1}, {{0, 0, 0}, {0, 1, 1}}).first, 0.5 * std::log(4 * 16 / 9.0), 1e-6);
}

TEST_F(ConstantScores, DiceIsTheMeanOverTheClassesPresent) {
  recipe.dice = 2;
  const auto [loss, biases] = Step({1, 1}, {{0, 0, 0}, {0, 1, kIgnoreLabel}});
  // For p = 1/4, the classes score 2p / (2p + 1) and (2 - 2p) / (3 - 2p).
  EXPECT_NEAR(loss, 1.5 * (std::log(16 / 3.0) / 2 + 2 - 1 / 3.0 - 0.6), 1e-6);
  EXPECT_NEAR(biases.values()[0], 1.5 * (0.25 + (8 / 9.0 - 0.32) * 3 / 16), 1e-6);
  EXPECT_NEAR(Step({1, 1}, {{0, 0, 0}, {0, 0, 0}}).first, 1.5 * (std::log(4.0) + 2 * 0.6), 1e-6);
}

TEST_F(ConstantScores, PresenceHasTheMeanBinaryCrossEntropy) {
  graph.AddOutput({graph.Apply(graph.logits(), op::AdaptivePool{}), 0.2, Target::kPresence});
  // Class 0 is absent, at a probability of 1/2; class 1 is present, at 3/4.
  EXPECT_NEAR(Step({1, 1}, {{0, 0, 0}, {1, 1, kIgnoreLabel}}).first,
              1.5 * std::log(4.0 / 3) + 0.2 * (std::log(2.0) + std::log(4.0 / 3)) / 2, 1e-6);
}

TEST_F(ConstantScores, AWhollyIgnoredBatchChangesNothing) {
  const auto [loss, biases] = Step({1, 1}, {{1, 2, 3}, std::vector(3, kIgnoreLabel)});
  EXPECT_EQ(loss, 0);
  EXPECT_EQ(RelativeError(biases.values(), weights.at("score.bias").values()), 0);
}

TEST(Learner, AccumulatingChangesOnlyWhatIsNormalisedTogether) {
  Recipe split = kTinyRecipe;
  split.accumulate = 3;
  const Graph plain = TinyGraph(/*normalised=*/false);
  EXPECT_LT(Difference(TrainTiny(Alone(), split, plain), TrainTiny(Alone(), kTinyRecipe, plain)),
            1e-8);
  EXPECT_GT(Difference(TrainTiny(Alone(), split), TrainTiny(Alone())), 1e-3);
}

TEST(Learner, DropsOutAnewInEachStep) {
  const Graph graph = TinyGraph();
  Learner learner(graph, TinyWeights(graph), kTinyRecipe, {1, 1, 1}, Alone());
  const auto loss = [&](Index step) {
    return learner.Step(*learner.Stage(TinyBatch(0, learner.places()), step), 0).get();
  };
  EXPECT_EQ(loss(5), loss(5));
  EXPECT_NE(loss(5), loss(6));
}

TrainingPass WithKeys(int first, int end) { return {at::arange(first, end, at::kLong)}; }

TEST(Network, DropoutDependsOnEachSamplesKeyAndTheNodeAlone) {
  Graph graph(8);
  graph.AddOutput({graph.Apply(Graph::kInput, op::Dropout{0.25})});
  graph.AddOutput({graph.Apply(Graph::kInput, op::Dropout{0.25})});
  Network network(graph, {});
  const at::Tensor ones = at::ones({2, 8, 32, 32});
  const at::Tensor dropped = network.Forward(ones, WithKeys(5, 7))[0];
  EXPECT_NEAR(dropped.mean().item<double>(), 1, 0.02);
  EXPECT_NEAR(dropped.eq(0).sum().item<double>() / 16384, 0.25, 0.02);
  EXPECT_FALSE(dropped[0].equal(dropped[1]));
  EXPECT_TRUE(network.Forward(ones.narrow(0, 0, 1), WithKeys(6, 7))[0][0].equal(dropped[1]));
  EXPECT_FALSE(network.Forward(ones, WithKeys(5, 7))[1].equal(dropped));
  EXPECT_TRUE(network.Forward(ones)[0].equal(ones));
}

TEST(Network, DropsWholeChannels) {
  Graph graph(64);
  graph.AddOutput({graph.Apply(Graph::kInput, op::Dropout{0.5, true})});
  const at::Tensor dropped =
      Network(graph, {}).Forward(at::ones({2, 64, 5, 5}), WithKeys(0, 2))[0].flatten(2);
  EXPECT_TRUE(dropped.amin(2).equal(dropped.amax(2)));
  EXPECT_NEAR(dropped.eq(2).sum().item<double>() / 3200, 0.5, 0.15);
}

}  // namespace
}  // namespace fcnseg::testing
