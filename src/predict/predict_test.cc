#include "predict/output_names.h"
#include "predict/predictor.h"
#include "predict/sliding.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

using ::testing::ElementsAre;

TEST(OutputNames, AreStemsUnlessTheyClash) {
  const std::vector<std::filesystem::path> images = {"x/a.jpg", "x/a.png",     "y/a.jpg",
                                                     "b.jpg",   "x/a.png.bmp", "a.jpg-3.png"};
  EXPECT_THAT(OutputNames(images),
              ElementsAre("a.jpg", "a.png-2", "a.jpg-2", "b", "a.png", "a.jpg-3"));
}

// Class 1's logit is the red of the pixel to the left, which a mirror turns into the right.
class LooksLeft final : public Executor {
 public:
  [[nodiscard]] std::unique_ptr<Executor> Fork(ParallelFor& /*parallel*/) const override {
    return std::make_unique<LooksLeft>(*this);
  }
  void Logits(ConstFeatureView input, FeatureView logits) override {
    sizes.push_back(input.size);
    for (int i = 0; i < input.size.area(); ++i) {
      logits.Pixel(i)[0] = 0;
      logits.Pixel(i)[1] = i % input.size.width > 0 ? *input.Pixel(i - 1) : 0;
    }
  }
  void Labels(ConstFeatureView input, View<Label> /*labels*/) override {
    sizes.push_back(input.size);
  }

  std::vector<Size> sizes;
};

TEST(Predictor, TilesOfAPoolingHeadDoNotDependOnMemory) {
  const auto get_tile_sizes = [](int memory_mb, bool pools_globally) {
    LooksLeft executor;
    SerialFor serial;
    // The whole image takes 10 GB.
    Predictor predictor(executor, serial, {}, 2, {.memory_mb = memory_mb},
                        Footprint{8, 8, 1e5, pools_globally});
    LabelMap labels;
    predictor.Predict(Image({400, 250}, 3), labels);
    return executor.sizes;
  };
  EXPECT_NE(get_tile_sizes(1000, false), get_tile_sizes(4000, false));
  EXPECT_EQ(get_tile_sizes(1000, true), get_tile_sizes(4000, true));
  EXPECT_THROW(get_tile_sizes(500, true), Error);
}

TEST(Predictor, AFlippedViewIsFlippedBackAndAveraged) {
  LooksLeft executor;
  SerialFor serial;
  Predictor predictor(executor, serial, {.mean = {0, 0, 0}, .deviation = {1, 1, 1}}, 2,
                      {.flip = true});
  Image image({4, 1}, 3);
  *image.At(1, 0) = 100;
  FeatureMap probabilities;
  const auto keep = [&](Rect /*rect*/, const FeatureMap& block) { probabilities = block; };
  const LabelMap labels = predictor.Predict(image, {.probabilities = keep}).labels;
  EXPECT_THAT(probabilities.values,
              ::testing::Pointwise(::testing::FloatNear(1e-6F),
                                   {0.25F, 0.75F, 0.5F, 0.5F, 0.25F, 0.75F, 0.5F, 0.5F}));
  EXPECT_THAT(labels.values, ElementsAre(1, 0, 1, 0));
}

TEST(Predictor, RunsAtTheWorkingResolutionUnlessGivenASize) {
  LooksLeft executor;
  SerialFor serial;
  const Preprocessing preprocessing{.resolution = {WorkingResolution::Rule::kLongSide, 20}};
  const Image image({100, 50}, 3);
  LabelMap labels;
  for (const Inference& views :
       {Inference{}, Inference{.size = Size{7, 9}}, Inference{.scales = {0.5, 2}}}) {
    Predictor(executor, serial, preprocessing, 2, views).Predict(image, labels);
    EXPECT_EQ(labels.size, image.size);
  }
  EXPECT_THAT(executor.sizes, ElementsAre(Size{20, 10}, Size{7, 9}, Size{10, 5}, Size{40, 20}));
}

TEST(WindowStarts, ShiftTheLastWindowInward) {
  EXPECT_THAT(WindowStarts(1000, 512, 341), ElementsAre(0, 341, 488));
  EXPECT_THAT(WindowStarts(853, 512, 341), ElementsAre(0, 341));
  EXPECT_THAT(WindowStarts(100, 512, 341), ElementsAre(0));
}

class Level final : public ProbabilityMap {
 public:
  Level(Size size, float level) : size_(size), level_(level) {}
  [[nodiscard]] int classes() const override { return 1; }
  void Fill(Rect rect, FeatureView probabilities) const override {
    EXPECT_EQ(Intersection(rect, {.size = size_}), rect);
    std::fill_n(probabilities.data, rect.size.area(), level_);
  }
  [[nodiscard]] Label SureWinner(Rect /*rect*/) const override { return 0; }

 private:
  Size size_;
  float level_;
};

// Each tile says one number everywhere, so any jump between pixels would be a seam.
TEST(Tiles, CoverEachPixelOnceAndFadeIntoEachOther) {
  Random random(0, Purpose::kSynthetic);
  SerialFor serial;
  for (int round = 0; round < 60; ++round) {
    const Size size{random.Between(1, 700), random.Between(1, 500)};
    const double scale = round % 2 == 0 ? 1 : std::exp(random.Uniform(-1.5, 4));
    const Footprint footprint{.stride = 8, .margin = 32};
    const TileGrid grid = PlanTiles(size, Scaled(size, scale), footprint, random.Uniform(1, 9e4),
                                    random.Between(1, 900));
    SCOPED_TRACE(ToString(size) + " at " + std::to_string(scale));
    TileBlender blender(size.width, 1);
    FeatureMap joined(size, 1, -1);
    Index received = 0;
    for (const TileSpan& row : grid.rows) {
      for (const TileSpan& column : grid.columns) {
        const Level tile({column.end - column.begin, row.end - row.begin},
                         static_cast<float>(random.Uniform(0, 1)));
        const Rect rect = blender.Begin(column, row, tile);
        FeatureMap block;
        blender.Read(rect, block, serial);
        blender.Finish(serial);
        received += rect.size.area();
        Paste<float>(block.view(), joined.view(), rect.left, rect.top);
        if (scale == 1) {
          EXPECT_EQ(column.begin % footprint.stride + row.begin % footprint.stride, 0);
        }
      }
    }
    ASSERT_EQ(received, size.area());
    ASSERT_GE(std::ranges::min(joined.values), 0);
    float jump = 0;
    for (int y = 1; y < size.height; ++y) {
      for (int x = 1; x < size.width; ++x) {
        jump = std::max({jump, std::abs(*joined.At(x, y) - *joined.At(x - 1, y)),
                         std::abs(*joined.At(x, y) - *joined.At(x, y - 1))});
      }
    }
    EXPECT_LE(jump, scale == 1 ? 1.01 / 32 : 1);
  }
}

}  // namespace
}  // namespace fcnseg::testing
