#include "image/decode.h"
#include "image/jpeg.h"
#include "image/mask.h"
#include "image/overlay.h"
#include "image/photo.h"
#include "image/png.h"
#include "image/preprocess.h"
#include "schema/label_table.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;

LabelMap RandomLabels(Size size, int classes) {
  Random random(0, Purpose::kSynthetic);
  LabelMap labels(size);
  for (Label& label : labels.values) label = static_cast<Label>(random.Between(0, classes - 1));
  return labels;
}

TEST(LabelsPng, RoundTripsBelowAndAbove256Classes) {
  const TemporaryFolder folder;
  for (const int classes : {2, 256, 257, 1000}) {
    const LabelMap labels = RandomLabels({33, 50}, classes);
    const auto bytes = EncodeLabelsPng(labels, NumberedClasses(classes).Colours());
    LabelMap read(labels.size);
    ReadMask(folder.Write("mask.png", bytes)).ForEachRun([&](int x, int y, int length, auto code) {
      std::fill_n(read.At(x, y), length, code);
    });
    EXPECT_EQ(read, labels) << classes;
  }
}

TEST(Decode, RefusesEveryTruncation) {
  const TemporaryFolder folder;
  const LabelMap labels = RandomLabels({24, 24}, 8);
  const std::vector<Rgb> colours = NumberedClasses(8).Colours();
  const Image image = Overlay(Image(labels.size, 3, 200), labels, colours);
  for (const auto& whole : {EncodeJpeg(image), EncodeLabelsPng(labels, colours)}) {
    EXPECT_EQ(SizeOf(ReadPhoto(folder.Write("cut", whole)).pixels), labels.size);
    for (std::size_t length = 0; length < whole.size(); ++length) {
      ASSERT_THAT([&] { return ReadPhoto(folder.Write("cut", std::span(whole).first(length))); },
                  FailsWith("cut: is"))
          << length << " of " << whole.size();
    }
  }
}

TEST(Preprocess, ReordersAndNormalisesChannels) {
  Image image({1, 1}, 3);
  image.values = {10, 20, 30};
  FeatureMap out;
  Preprocess(image, {1, 1},
             {.channel_order = {2, 1, 0}, .mean = {0, 10, 20}, .deviation = {1, 2, 5}}, out);
  EXPECT_THAT(out.values, ElementsAre(FloatEq(30), FloatEq(5), FloatEq(-2)));
}

TEST(Resample, AveragesWhenShrinkingAndKeepsCentresWhenEnlarging) {
  Image image({4, 1});
  image.values = {0, 0, 0, 200};
  EXPECT_THAT(Resample(image, {1, 1}).values, ElementsAre(50));
  EXPECT_THAT(Resample(image, {8, 1}).values, ElementsAre(0, 0, 0, 0, 0, 50, 150, 200));
}

TEST(Resample, AWindowIsThatPartOfTheWhole) {
  Random random(0, Purpose::kSynthetic);
  for (int trial = 0; trial < 200; ++trial) {
    const auto draw = [&] { return Size{random.Between(1, 20), random.Between(1, 20)}; };
    Image image(draw(), 1 + trial % 6);
    for (std::uint8_t& value : image.values) value = static_cast<std::uint8_t>(random.Bits());
    const Size size = trial % 10 == 0 ? image.size : draw();
    const Rect window = Intersection(
        {random.Between(0, size.width - 1), random.Between(0, size.height - 1), draw()},
        {.size = size});
    const Image whole = Resample(image, size);
    ASSERT_EQ(Resample(image, size, window), Cut(whole, window));
    const int last = image.channels - 1;
    ASSERT_EQ(Resample(TakeChannels(image, last, 1), size), TakeChannels(whole, last, 1));
  }
}

TEST(NearestSource, TakesThePixelUnderTheCentre) {
  EXPECT_EQ(NearestSource(0, 9, 3), 1);
  EXPECT_EQ(NearestSource(2, 9, 3), 7);
  EXPECT_EQ(NearestSource(8, 3, 9), 2);
}

}  // namespace
}  // namespace fcnseg::testing
