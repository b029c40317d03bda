#include "evaluate/scoring.h"
#include "image/image_writer.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

// Calls a pixel class 1 if the one above it and to its left has any red.
class LooksUpLeft final : public Executor {
 public:
  [[nodiscard]] std::unique_ptr<Executor> Fork(ParallelFor& /*parallel*/) const override {
    return std::make_unique<LooksUpLeft>();
  }
  void Logits(ConstFeatureView /*input*/, FeatureView /*logits*/) override { FAIL(); }
  void Labels(ConstFeatureView input, View<Label> labels) override {
    for (int y = 0; y < input.size.height; ++y) {
      for (int x = 0; x < input.size.width; ++x) {
        *labels.At(x, y) = x > 0 && y > 0 && *input.At(x - 1, y - 1) > 0 ? 1 : 0;
      }
    }
  }
};

TEST(Scoring, SeesAroundAWindowOfARaster) {
  const TemporaryFolder folder;
  Random random(0, Purpose::kSynthetic);
  Image image({90, 70}, 3);
  Image mask(image.size);
  for (int y = 1; y < image.size.height; ++y) {
    for (int x = 1; x < image.size.width; ++x) {
      *image.At(x - 1, y - 1) = *mask.At(x, y) = random.Between(0, 1);
    }
  }
  for (const auto& [name, pixels] : {std::pair("image.tif", image), std::pair("mask.tif", mask)}) {
    ImageWriter writer(folder / name, pixels.size, {});
    writer.Append(pixels);
    writer.Commit(IfExists::kFail);
  }
  std::vector<Example> examples;
  for (const Rect window : {Rect{0, 0, {30, 20}}, Rect{45, 37, {45, 33}}, Rect{19, 21, {9, 9}}}) {
    examples.push_back({.files = {.image = folder / "image.tif",
                                  .mask = folder / "mask.tif",
                                  .image_page = {.window = window},
                                  .mask_page = {.window = window}},
                        .size = window.size});
  }
  const LabelTable labels = NumberedClasses(2);

  const auto accuracy = [&](std::optional<Footprint> footprint) {
    LooksUpLeft executor;
    SerialFor serial;
    Observer silent;
    Predictor predictor(executor, serial, {.mean = {0, 0, 0}, .deviation = {1, 1, 1}}, 2, {},
                        footprint);
    return ScoreExamples(predictor, examples, labels, silent).Score().pixel_accuracy;
  };
  EXPECT_EQ(accuracy(Footprint{.stride = 8, .margin = 8}), 1);
  EXPECT_LT(accuracy(std::nullopt), 0.99);
}

}  // namespace
}  // namespace fcnseg::testing
