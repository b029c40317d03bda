#include "metrics/confusion_matrix.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

auto Is(double expected) { return ::testing::Optional(::testing::DoubleNear(expected, 1e-6)); }

// Rows (5, 1, 0), (2, 2, 0), (0, 1, 1), over two images, with ignored pixels among them.
Scores WorkedExample(std::vector<std::string> names) {
  using Labels = std::vector<Label>;
  ConfusionMatrix matrix(std::move(names));
  matrix.Add(Labels{0, 0, 0, 0, 0, 0, kIgnoreLabel}, Labels{0, 0, 0, 0, 0, 1, 2});
  matrix.Add(Labels{1, 1, 1, 1, 2, 2, kIgnoreLabel}, Labels{0, 0, 1, 1, 1, 2, 0});
  return matrix.Score();
}

TEST(Scores, MatchWorkedValuesWithOrWithoutAnAbsentClass) {
  for (const Scores& scores :
       {WorkedExample({"a", "b", "c"}), WorkedExample({"a", "b", "c", "d"})}) {
    EXPECT_THAT(scores.pixel_accuracy, Is(0.666667));
    EXPECT_THAT(scores.mean_accuracy, Is(0.611111));
    EXPECT_THAT(scores.miou, Is(0.486111));
    EXPECT_THAT(scores.fw_iou, Is(0.506944));
    EXPECT_THAT(scores.kappa, Is(0.428571));
    EXPECT_THAT(scores.dice, Is(0.645299));
    EXPECT_THAT(scores.classes[0].precision, Is(5.0 / 7));
    EXPECT_THAT(scores.classes[0].recall, Is(5.0 / 6));
  }
  EXPECT_EQ(WorkedExample({"a", "b", "c", "d"}).classes[3].iou, std::nullopt);
}

TEST(Scores, AClassThatIsOnlyPredictedCountsAsZero) {
  ConfusionMatrix matrix({"a", "b"});
  matrix.Add(std::vector<Label>{0, 0}, std::vector<Label>{0, 1});
  EXPECT_THAT(matrix.Score().miou, Is(0.25));
  EXPECT_THAT(matrix.Score().mean_accuracy, Is(0.5));
}

TEST(Scores, TheIntervalIsTheBinomialsWhereEachImageIsRightOrWrong) {
  ConfusionMatrix matrix({"a"});
  for (int image = 0; image < 400; ++image) {
    matrix.Add(std::vector<Label>{0}, std::vector<Label>{image % 5 == 0 ? kIgnoreLabel : Label{0}});
    if (image < 2) {
      EXPECT_EQ(matrix.Score().miou_interval.has_value(), image == 1);
    }
  }
  // The deviation of the share is sqrt(0.8 * 0.2 / 400) = 0.02.
  const Interval interval = matrix.Score().miou_interval.value_or(Interval{});
  EXPECT_NEAR(interval.low, 0.8 - 1.96 * 0.02, 0.005);
  EXPECT_NEAR(interval.high, 0.8 + 1.96 * 0.02, 0.005);
}

TEST(ConfusionMatrix, RanksImagesByTheClassesThatEachHas) {
  using Labels = std::vector<Label>;
  ConfusionMatrix matrix({"a", "b", "c"});
  matrix.Add(Labels{2, 2}, Labels{2, 2});
  matrix.Add(Labels{kIgnoreLabel}, Labels{1});
  matrix.Add(Labels{0, 0, 0, 1}, Labels{0, 0, 1, 1});
  using ::testing::FieldsAre;
  EXPECT_THAT(matrix.RankImages(),
              ::testing::ElementsAre(FieldsAre(2, (2.0 / 3 + 0.5) / 2), FieldsAre(0, 1)));
}

TEST(Scores, AreNullWithoutPixels) {
  const Scores scores = ConfusionMatrix({"a", "b"}).Score();
  EXPECT_THAT(ToJson(scores), ::testing::StartsWith(R"({"miou":null,"pixel_accuracy":null,)"));
  EXPECT_EQ(scores.kappa, std::nullopt);
}

TEST(ConfusionMatrix, APixelPredictedAsVoidIsAMissAndNoFalseAlarm) {
  ConfusionMatrix matrix({"a", "b"});
  matrix.Add(std::vector<Label>{0, 0, 1}, std::vector<Label>{0, kIgnoreLabel, 1});
  const Scores scores = matrix.Score();
  EXPECT_EQ(scores.classes[0].iou, 0.5);
  EXPECT_EQ(scores.classes[0].precision, 1);
  EXPECT_EQ(scores.classes[1].iou, 1);
}

}  // namespace
}  // namespace fcnseg::testing
