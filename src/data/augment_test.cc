#include <set>

#include "data/batches.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;

const Preprocessing kCentred{.mean = {128, 128, 128}, .deviation = {1, 1, 1}};

// Blocks of 8 pixels, black for class 0 and white for class 5.
Sample Chequerboard(Size size) {
  Sample sample{Image(size, 3), LabelMap(size)};
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      if ((x / 8 + y / 8) % 2 == 0) continue;
      std::fill_n(std::get<Image>(sample.image).At(x, y), 3, 255);
      *sample.labels.At(x, y) = 5;
    }
  }
  return sample;
}

Batch Augmented(const Sample& sample, std::string_view transforms, std::uint64_t seed = 0,
                bool whole = true) {
  Batch batch;
  Augment(sample, kCentred, {ParsePipeline(transforms), {56, 48}, whole},
          Random(seed, Purpose::kAugment), batch);
  return batch;
}

TEST(Augment, KeepsLabelsOnTheirPixelsAndPadsWithIgnore) {
  const Sample sample = Chequerboard({61, 45});
  for (const char* transforms :
       {"none", "{type: Standard, colour_range: 0}",
        "{type: Standard, colour_range: 0}, {type: RandomVerticalFlip, prob: 1}",
        "{type: RandomShortSide, min_value: 30, max_value: 70}, RandomHorizontalFlip",
        "RandomRotation, RandomPaddingCrop"}) {
    std::map<Label, int> counts;
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
      const Batch batch = Augmented(sample, transforms, seed, /*whole=*/false);
      ASSERT_THAT(batch.sizes, ElementsAre(Size{56, 48}));
      for (std::size_t i = 0; i < batch.labels.size(); ++i) {
        const float value = batch.inputs[3 * i];
        const Label label = batch.labels[i];
        ++counts[label];
        // Only a pixel that resampling has mixed may go either way.
        if (std::abs(value) > 80) {
          ASSERT_EQ(label, value > 0 ? 5 : 0) << transforms << ", seed " << seed;
        }
      }
    }
    EXPECT_THAT(counts, ElementsAre(Key(0), Key(5), Key(kIgnoreLabel))) << transforms;
  }
}

TEST(Augment, VariesBrightnessAndColourfulnessButNotHue) {
  Sample sample{Image({1, 1}, 3), LabelMap({1, 1})};
  std::get<Image>(sample.image).values = {70, 90, 140};  // A grey of 100, and (-30, -10, 40).
  std::set<float> greys;
  std::set<float> strengths;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::vector<float> rgb =
        Augmented(sample, "{type: Standard, colour_range: 0.2}", seed).inputs;
    const float grey = (rgb[0] + rgb[1] + rgb[2]) / 3;
    EXPECT_NEAR(rgb[1] - grey, (rgb[2] - grey) / -4, 1);
    greys.insert(grey + 128);
    strengths.insert((rgb[2] - rgb[0]) / 70);
  }
  EXPECT_NEAR(*greys.begin(), 80, 1);
  EXPECT_NEAR(*greys.rbegin(), 120, 1);
  // Brightness, contrast and saturation multiply: from 0.8 cubed to 1.2 cubed.
  EXPECT_NEAR(*strengths.begin(), 0.57, 0.07);
  EXPECT_NEAR(*strengths.rbegin(), 1.6, 0.14);
}

TEST(Augment, ResizesToTheWorkingResolutionOnceAndFirst) {
  Preprocessing preprocessing = kCentred;
  preprocessing.resolution = {WorkingResolution::Rule::kLongSide, 40};
  const Pipeline transforms = ParsePipeline(
      "{type: ResizeStepScaling, min_scale_factor: 0.5, max_scale_factor: 0.5}, "
      "{type: Standard, max_zoom: 1}");
  Batch batch;
  Augment(Chequerboard({160, 80}), preprocessing, {transforms, {}, true},
          Random(0, Purpose::kAugment), batch);
  EXPECT_THAT(batch.sizes, ElementsAre(Size{20, 10}));
}

TEST(Augment, GivesTheWorkedSizes) {
  const std::map<std::string, std::set<Size>> cases = {
      {"none", {{50, 25}}},
      {"Resize", {{56, 48}}},
      {"{type: Resize, target_size: [30, 90], keep_ratio: true, size_divisor: 8}", {{64, 32}}},
      {"{type: ResizeByLong, long_size: 25}", {{25, 12}}},  // Half to even.
      {"{type: ResizeByShort, short_size: 50, max_size: 80}", {{80, 40}}},
      {"{type: LimitLong, max_long: 20}", {{20, 10}}},
      {"{type: LimitLong, min_long: 20, max_long: 60}", {{50, 25}}},
      {"{type: ResizeRangeScaling, min_value: 20, max_value: 22}", {{20, 10}, {21, 10}, {22, 11}}},
      {"{type: ResizeStepScaling, min_scale_factor: 1, max_scale_factor: 2, scale_step_size: 0.4}",
       {{50, 25}, {75, 38}, {100, 50}}},
      {"{type: Padding, target_size: [60, 25]}", {{60, 25}}},
      {"PaddingByAspectRatio", {{50, 50}}},
      {"{type: ScalePadding, target_size: 16}", {{16, 16}}},
      {"RandomScaleAspect, RandomDistort, RandomBlur, RandomNoise", {{50, 25}}},
  };
  const Sample sample = Chequerboard({50, 25});
  for (const auto& [transforms, expected] : cases) {
    std::set<Size> sizes;
    for (int seed = 0; seed < 40; ++seed)
      sizes.insert(Augmented(sample, transforms, seed).sizes[0]);
    EXPECT_EQ(sizes, expected) << transforms;
  }
  EXPECT_THAT([&] { return Augmented(sample, "{type: Padding, target_size: 30}"); },
              FailsWith("too large for Padding"));
}

TEST(Augment, PadsAtTheBottomRightOrAroundTheCentre) {
  const Sample sample{Image({2, 1}, 3, 130), LabelMap({2, 1}, 1, 7)};
  const Batch padded = Augmented(
      sample, "{type: RandomPaddingCrop, crop_size: [3, 1], im_padding_value: [0, 1, 2]}");
  EXPECT_THAT(padded.labels, ElementsAre(7, 7, kIgnoreLabel));
  EXPECT_THAT(padded.inputs, ElementsAre(2, 2, 2, 2, 2, 2, -128, -127, -126));
  EXPECT_THAT(
      Augmented({Image({3, 1}, 3), LabelMap({3, 1})}, "{type: ScalePadding, target_size: [1, 3]}")
          .labels,
      ElementsAre(kIgnoreLabel, 0, kIgnoreLabel));
}

TEST(Augment, DistortsAgainstBlackMeanGreyAndGrey) {
  // Red and blue, whose grey levels are 91 and 67.
  Sample sample{Image({2, 1}, 3), LabelMap({2, 1})};
  const std::vector<std::uint8_t> colours = {140, 70, 70, 60, 60, 120};
  std::get<Image>(sample.image).values = colours;
  const std::map<std::string, std::array<double, 2>> anchors = {
      {"brightness", {0, 0}}, {"contrast", {79, 79}}, {"saturation", {91, 67}}};
  for (const auto& [quality, anchor] : anchors) {
    std::string transform = "{type: RandomDistort, hue_prob: 0";
    for (const auto& [other, unused] : anchors) {
      transform += ", " + other + (other == quality ? "_prob: 1" : "_prob: 0");
    }
    std::set<double> factors;
    for (int seed = 0; seed < 60; ++seed) {
      const std::vector<float> values = Augmented(sample, transform + "}", seed).inputs;
      const double factor = (values[0] + 128 - anchor[0]) / (colours[0] - anchor[0]);
      factors.insert(factor);
      for (int i = 0; i < 6; ++i) {
        EXPECT_NEAR(values[i] + 128, std::lerp(anchor[i / 3], colours[i], factor), 1.1) << quality;
      }
    }
    EXPECT_NEAR(*factors.begin(), 0.5, 0.1);
    EXPECT_NEAR(*factors.rbegin(), 1.5, 0.1);
  }
}

TEST(Augment, TakesImagesOfAnyType) {
  const Preprocessing bands{.channel_order = {0, 1, 2, 3, 4, 5},
                            .mean = std::vector<float>(6, 1000),
                            .deviation = std::vector<float>(6, 100),
                            .wide_samples = true};
  const Pipeline transforms = ParsePipeline(
      "ResizeStepScaling, Standard, RandomRotation, RandomScaleAspect, RandomPaddingCrop, "
      "RandomHorizontalFlip, {type: RandomBlur, prob: 1}, RandomNoise, ScalePadding");
  for (const Picture& picture : {Picture(Raster<std::uint16_t>({40, 40}, 6, 3000)),
                                 Picture(Raster<float>({40, 40}, 6, 3000))}) {
    Batch batch;
    Augment({picture, LabelMap({40, 40})}, bands, {transforms, {21, 21}},
            Random(0, Purpose::kAugment), batch);
    EXPECT_NEAR(batch.inputs[batch.inputs.size() / 2 + 2], 20, 3.5);
  }
}

}  // namespace
}  // namespace fcnseg::testing
