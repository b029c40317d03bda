#include <future>

#include "fcnseg/dataset.h"
#include "fcnseg/predict.h"
#include "fcnseg/segmenter.h"
#include "modelfile/model_file.h"
#include "models/catalog.h"
#include "random_weights.h"

namespace fcnseg::testing {
namespace {

using ::testing::ElementsAre;

// It calls each pixel grey, red or green by its colour.
const std::filesystem::path kByColour = FIXTURES "/version-1.safetensors";

TEST(Segmenter, TakesAnyStrideAndEitherOrder) {
  const Segmenter model(kByColour);
  EXPECT_THAT(model.class_names(), ElementsAre("grey", "red", "green"));
  // Red and grey, then green and red, with two bytes after each row.
  const std::uint8_t rgb[] = {200, 40, 40, 90, 90, 90, 7, 7, 40, 200, 40, 200, 40, 40, 7, 7};
  const std::uint8_t bgra[] = {40, 40, 200, 0, 90, 90, 90, 0, 40, 200, 40, 0, 40, 40, 200, 0};
  EXPECT_THAT(model.Predict({.data = rgb, .size = {2, 2}, .row_stride = 8}).labels,
              ElementsAre(1, 0, 2, 1));
  EXPECT_THAT(model.Predict({.data = rgb + 8, .size = {2, 2}, .row_stride = -8}).labels,
              ElementsAre(2, 1, 1, 0));

  const Segmentation result =
      model.Predict({.data = bgra, .size = {2, 2}, .channels = 4, .order = ChannelOrder::kBgr},
                    {.confidence = true, .probabilities = true});
  ASSERT_THAT(result.labels, ElementsAre(1, 0, 2, 1));
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(result.confidence[i], result.probabilities[result.labels[i] * 4 + i]);
  }
}

TEST(Segmenter, SaysWhatItExpected) {
  const Segmenter model(kByColour);
  const float samples[12] = {};
  const std::pair<Pixels, const char*> cases[] = {
      {{.size = {1, 1}}, "has no pixels"},
      {{.data = samples, .size = {0, 1}}, "has no pixels"},
      {{.data = samples, .size = {2, 2}, .row_stride = 2}, "rows of 6 bytes at a stride of 2"},
      {{.data = samples, .size = {1, 1}, .channels = 5}, "the model's images are 8-bit"},
      {{.data = samples, .size = {1, 1}, .type = SampleType::kFloat32}, "is 16-bit or float RGB"},
      {{.data = samples, .size = {90'000, 90'000}}, "over the limit"}};
  for (const auto& [pixels, message] : cases) {
    EXPECT_THAT([&] { return model.Predict(pixels); }, FailsWith(message));
  }
}

TEST(Segmenter, ServesManyThreadsAsItServesOne) {
  const TemporaryFolder folder;
  Random random(0, Purpose::kSynthetic);
  Model stored{.graph = BuildGraph(FindArchitecture("unet-resnet18", {}), 5),
               .labels = NumberedClasses(5)};
  stored.weights = RandomWeights(stored.graph, random);
  WriteModel(folder / "model", stored, IfExists::kFail);
  std::vector<std::uint8_t> noise(30'000);
  for (std::uint8_t& sample : noise) sample = static_cast<std::uint8_t>(random.Bits());

  const auto predict = [&](const Segmenter& model, int job) {
    const Inference inference{
        .flip = job % 3 == 1, .refine = job % 3 == 2, .memory_mb = job == 3 ? 1 : 0};
    const Size size = job == 3 ? Size{1200, 8} : Size{20 + 13 * job, 40};
    return model.Predict({.data = noise.data(), .size = size}, {inference}).labels;
  };
  constexpr int kJobs = 5;
  const Segmenter shared(folder / "model", {.threads = 2});
  std::vector<std::future<std::vector<Label>>> results(kJobs);
  for (int job = 0; job < kJobs; ++job) {
    results[job] = std::async(std::launch::async, [&, job] {
      std::ignore = predict(shared, (job + 1) % kJobs);
      return predict(shared, job);
    });
  }
  const Segmenter alone(folder / "model", {.threads = 1});
  for (int job = 0; job < kJobs; ++job) EXPECT_EQ(results[job].get(), predict(alone, job));
}

class StopsAtOnce final : public Observer {
 public:
  bool ShouldStop() override { return true; }
};

TEST(Cancelling, StopsATiledImageAndLeavesTheModelUsable) {
  const Segmenter model(kByColour);
  const Image image({600, 600}, 3, 90);
  const Pixels pixels{.data = image.values.data(), .size = image.size};
  StopsAtOnce observer;
  EXPECT_THROW(std::ignore = model.Predict(pixels, {{.memory_mb = 1}}, &observer), Cancelled);
  EXPECT_THAT(model.Predict(pixels, {{.memory_mb = 1}}).labels, ::testing::Each(0));
}

TEST(Cancelling, KeepsTheFinishedFilesAndLeavesNoOthers) {
  const TemporaryFolder folder;
  GenerateDataset(folder / "data", 5, 0);
  StopsAtOnce observer;
  const PredictOptions options{.model = kByColour,
                               .inputs = {folder / "data/images"},
                               .out = folder / "out",
                               .outputs = {.measure = true}};
  EXPECT_THROW(std::ignore = PredictFiles(options, observer), Cancelled);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder / "out")), 1);
}

}  // namespace
}  // namespace fcnseg::testing
