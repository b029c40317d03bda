#include <fmt/format.h>

#include <numeric>

#include "kernel_support.h"
#include "kernels/conv_choice.h"
#include "kernels/guided_filter.h"
#include "kernels/pixelwise.h"
#include "kernels/resample_argmax.h"

namespace fcnseg::kernels {
namespace {

using testing::RandomMap;
using testing::RandomValues;
using testing::RelativeError;

INSTANTIATE_TEST_SUITE_P(Targets, Kernels, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

// By the definition, in double precision.
double ConvolveOne(const Filter& filter, ConstFeatureView input, int x, int y, int out) {
  const ConvShape& s = filter.shape;
  const int group_size = s.in_channels / s.groups;
  const int first_in = out / (s.out_channels / s.groups) * group_size;
  double sum = 0;
  for (int tap = 0; tap < s.kernel * s.kernel; ++tap) {
    const int u = SourceOf(s, x, tap % s.kernel, input.size.width);
    const int v = SourceOf(s, y, tap / s.kernel, input.size.height);
    for (int in = 0; in < group_size && u >= 0 && v >= 0; ++in) {
      const int pair = s.transposed ? in * s.out_channels + out : out * group_size + in;
      sum +=
          double{filter.weights[pair * s.kernel * s.kernel + tap]} * input.At(u, v)[first_in + in];
    }
  }
  return sum * filter.scale[out] + filter.bias[out];
}

struct Case {
  ConvShape shape;
  Size size;
  bool residual = false;
  bool relu = false;
  int margin = 0;  // Channels around the maps, which must stay as they are.
};

void Check(const Case& c, Random& random, ParallelFor& parallel) {
  const ConvShape& s = c.shape;
  const Size size = OutputSize(s, c.size);
  if (size.width < 1 || size.height < 1) return;
  SCOPED_TRACE(fmt::format("{}>{} k{} s{} p{} d{} g{} t{} at {}", s.in_channels, s.out_channels,
                           s.kernel, s.stride, s.padding, s.dilation, s.groups, s.transposed,
                           ToString(c.size)));
  const auto weights =
      RandomValues(Index{s.in_channels} / s.groups * s.out_channels * s.kernel * s.kernel, random);
  const Filter filter{s, weights, RandomValues(s.out_channels, random),
                      RandomValues(s.out_channels, random)};
  const FeatureMap wide_input = RandomMap(c.size, s.in_channels + 2 * c.margin, random);
  const ConstFeatureView input = wide_input.view().Slice(c.margin, s.in_channels);
  const FeatureMap before = RandomMap(size, s.out_channels + 2 * c.margin, random);

  FeatureMap expected = before;
  for (int i = 0; i < size.area(); ++i) {
    for (int out = 0; out < s.out_channels; ++out) {
      float& value = expected.view().Pixel(i)[c.margin + out];
      const double sum = ConvolveOne(filter, input, i % size.width, i / size.width, out) +
                         (c.residual ? value : 0);
      value = static_cast<float>(c.relu ? std::max(sum, 0.0) : sum);
    }
  }

  for (ConvMethod method : MethodsFor(s, Precision::kFloat32)) {
    const auto run = [&](Arithmetic arithmetic, ParallelFor& threads) {
      method.arithmetic = arithmetic;
      FeatureMap actual = before;
      const FeatureView output = actual.view().Slice(c.margin, s.out_channels);
      Convolve(method, filter, {input, output, c.residual ? output : FeatureView{}, c.relu},
               threads);
      return actual.values;
    };
    SCOPED_TRACE(NameOf(method));
    SerialFor serial;
    for (const bool paired : {false, true}) {
      const std::vector<float> actual = run({.paired = paired}, parallel);
      EXPECT_LT(RelativeError(actual, expected.values), 3e-5) << paired;
      EXPECT_EQ(RelativeError(run({.paired = paired}, serial), actual), 0) << "Threads matter.";
    }
    // Winograd's transforms enlarge the error of rounding 2, 5 or 20 times.
    const std::vector<float> rounded = run({.integer = true}, parallel);
    const int side = method.tile > 0 ? method.tile + s.kernel - 1 : 0;
    EXPECT_LT(RelativeError(rounded, expected.values), side == 8 ? 1.5e-2 : side > 0 ? 3e-3 : 7e-4);
    EXPECT_EQ(RelativeError(run({.integer = true, .paired = true}, serial), rounded), 0)
        << "Integers are exact, whatever the pairing or the threads.";
  }
}

Case RandomCase(const ConvShape& shape, Random& random) {
  return {shape,
          {random.Between(1, 23), random.Between(1, 23)},
          random.Chance(0.5),
          random.Chance(0.5),
          random.Chance(0.5) ? 3 : 0};
}

TEST_P(Kernels, ThreeByThreeAtAnyDilationAndPadding) {
  for (int i = 0; i < 80; ++i) {
    const int dilation = std::array{1, 1, 2, 3, 4, 12}[i % 6];
    const int padding = i % 4 == 0 ? random.Between(0, 2 * dilation + 1) : dilation;
    Check(
        RandomCase({16 * random.Between(1, 2), 16 * random.Between(1, 5), 3, 1, padding, dilation},
                   random),
        random, pool);
  }
}

TEST_P(Kernels, AnyOtherConvolution) {
  for (int i = 0; i < 90; ++i) {
    ConvShape shape{random.Between(1, 20), random.Between(1, 90),
                    std::array{1, 1, 2, 3, 4, 7}[i % 6], random.Between(1, 3)};
    shape.padding = random.Between(0, shape.kernel / 2);
    shape.transposed = i % 5 == 0;
    if (!shape.transposed) shape.dilation = random.Between(1, 2);
    if (i % 5 == 1) {
      shape.groups = shape.in_channels;
      shape.out_channels = shape.groups * random.Between(1, 2);
    }
    Check(RandomCase(shape, random), random, pool);
  }
}

TEST_P(Kernels, LargerKernelsAndGroups) {
  for (int i = 0; i < 20; ++i) {
    const int kernel = 4 + i % 4;
    const int groups = random.Between(1, 2);
    const int dilation = random.Between(1, 2);
    Check(RandomCase({16 * groups, 16 * groups, kernel, 1, random.Between(0, kernel / 2 * dilation),
                      dilation, groups},
                     random),
          random, pool);
  }
}

// A row that is a multiple of its column makes the greatest sum that their lengths allow.
TEST_P(Kernels, IntegersCannotOverflow) {
  for (int i = 0; i < 120; ++i) {
    const int depth = std::array{2, 9, 64, 512, 1100}[i % 5];
    std::vector<float> weights =
        i % 2 == 0 ? std::vector<float>(depth, 1) : RandomValues(depth, random);
    if (i % 3 == 0) weights[0] = weights[1] = 1000;
    const auto multiple =
        static_cast<float>(std::pow(10, random.Uniform(-8, 8)) * (i % 4 < 2 ? 1 : -1));
    FeatureMap input({1, 1}, depth);
    double expected = 0;
    for (int k = 0; k < depth; ++k) {
      input.values[k] = multiple * weights[k];
      expected += double{input.values[k]} * weights[k];
    }
    for (const bool paired : {false, true}) {
      FeatureMap output({1, 1});
      Convolve({.arithmetic = {true, paired}}, {{depth, 1}, weights, {1}, {0}},
               {input.view(), output.view()}, serial);
      EXPECT_NEAR(output.values[0] / expected, 1, 1e-3) << depth << " " << multiple;
    }
  }
}

TEST_P(Kernels, ScaledRowsKeepZerosAndNansToThemselves) {
  const std::vector<float> weights = RandomValues(64, random);
  FeatureMap input({3, 1}, 64);
  input.At(1, 0)[5] = NAN;
  input.At(2, 0)[7] = 1;
  for (const Arithmetic arithmetic : {Arithmetic{false, true}, {true, false}, {true, true}}) {
    FeatureMap output({3, 1});
    Convolve({.arithmetic = arithmetic}, {{64, 1}, weights, {1}, {2}},
             {input.view(), output.view()}, serial);
    EXPECT_EQ(output.values[0], 2);
    EXPECT_TRUE(std::isnan(output.values[1]));
    EXPECT_NEAR(output.values[2], 2 + weights[7], 1e-3);
  }
}

TEST_P(Kernels, Depthwise) {
  for (int i = 0; i < 40; ++i) {
    const int channels = 16 * random.Between(1, 3);
    const int dilation = 1 << i % 4;
    Check(RandomCase({channels, channels, 3, random.Between(1, 2), random.Between(0, dilation),
                      dilation, channels},
                     random),
          random, pool);
  }
}

TEST_P(Kernels, ConvolutionsOfSeveralBlocks) {
  Check({{8, 16, 3, 2, 1, 1, 1, true}, {130, 70}, true, true}, random, pool);
  Check({{3, 21, 16, 8, 4, 1, 1, true}, {50, 19}}, random, pool);
  Check({{256, 20, 3, 1, 12, 12}, {13, 30}, true, true}, random, pool);
  Check({{260, 70, 2, 3, 5, 4}, {2, 3}, true, true}, random, pool);
  Check({{100, 70, 3, 2, 1}, {9, 8}}, random, pool);
  Check({{1100, 150}, {15, 14}, true, true}, random, pool);
  Check({{528, 80, 3, 1, 1}, {9, 8}, true, true}, random, pool);
  Check({{16, 16, 3, 1, 2, 2}, {150, 131}, true, true}, random, pool);
  Check({{144, 160, 3, 1, 1}, {37, 29}, true, true}, random, pool);
}

TEST_P(Kernels, BilinearMatchesWorkedValues) {
  FeatureMap input({2, 1});
  input.values = {0, 12};
  const auto resampled = [&](const Sampling& sampling) {
    FeatureMap output({static_cast<int>(sampling.columns.size()), 1});
    Resample(input.view(), sampling, output.view(), serial);
    return output.values;
  };
  const auto are = [](const std::vector<float>& values) {
    return ::testing::Pointwise(::testing::FloatNear(1e-5F), values);
  };
  EXPECT_THAT(resampled(Sampling::Bilinear({2, 1}, {4, 1})), are({0, 3, 9, 12}));
  EXPECT_THAT(resampled(Sampling::Bilinear({2, 1}, {3, 1})), are({0, 6, 12}));
  EXPECT_THAT(resampled(Sampling::Bilinear({2, 1}, {3, 1}, 2)), are({0, 3, 9}));
  EXPECT_THAT(resampled(Sampling::BilinearCorners({2, 1}, {4, 1})), are({0, 4, 8, 12}));
  EXPECT_THAT(resampled(Sampling::Nearest({2, 1}, {3, 1})), are({0, 0, 12}));
  // The kernel 1/4, 3/4, 3/4, 1/4 in a row, from the second of its four rows.
  const Sampling transposed = Sampling::Transposed({2, 1}, 4, 2);
  EXPECT_THAT(resampled(transposed.Cropped({7, 1}, 0, 1)),
              are({0, 0, 2.25, 6.75, 6.75, 2.25, 2.25}));
}

TEST_P(Kernels, FusedArgmaxPicksABestClassOfTheResampledScores) {
  for (int i = 0; i < 60; ++i) {
    const Size from{random.Between(1, 12), random.Between(1, 12)};
    const Size to{random.Between(1, 80), random.Between(1, 80)};
    FeatureMap scores = RandomMap(from, random.Between(1, 40), random);
    // A favourite makes some cells all of one class.
    for (Index p = 0; p < from.area(); ++p)
      *scores.view().Pixel(p) += static_cast<float>(i % 3) * 0.7F;
    const Sampling sampling = Sampling::Bilinear(from, to);
    FeatureMap full(to, scores.channels);
    Resample(scores.view(), sampling, full.view(), serial);

    LabelMap labels(to, 1, kIgnoreLabel);
    LabelMap winners;
    ResampleArgmax(scores.view(), sampling, labels.view(), winners, pool);
    for (Index p = 0; p < to.area(); ++p) {
      const std::span pixel(full.view().Pixel(p), scores.channels);
      ASSERT_LT(labels.values[p], scores.channels);
      ASSERT_NEAR(pixel[labels.values[p]], std::ranges::max(pixel), 1e-6);
    }
  }
}

TEST_P(Kernels, ArgmaxGivesTiesToTheLowerClassAndSurvivesNan) {
  FeatureMap scores({3, 1}, 37, -5);
  scores.At(0, 0)[33] = scores.At(0, 0)[20] = -1;
  std::fill_n(scores.At(2, 0), 37, NAN);
  LabelMap labels({9, 1});
  LabelMap winners;
  ResampleArgmax(scores.view(), Sampling::Bilinear({3, 1}, {9, 1}), labels.view(), winners, serial);
  EXPECT_EQ(winners.values[0], 20);
  EXPECT_EQ(winners.values[1], 0);
  EXPECT_EQ(labels.values[2], 20);
  EXPECT_THAT(labels.values, ::testing::Each(::testing::Lt(37)));
}

TEST_P(Kernels, SoftmaxMatchesItsDefinition) {
  for (const int classes : {1, 2, 8, 21, 40}) {
    FeatureMap logits = RandomMap({5, 3}, classes, random);
    for (float& logit : logits.values) logit = 3 * logit - 500;
    FeatureMap probabilities = logits;
    Softmax(probabilities.view(), serial);
    for (Index i = 0; i < logits.size.area(); ++i) {
      const std::span pixel(logits.view().Pixel(i), classes);
      double total = 0;
      for (const float logit : pixel) total += std::exp(logit + 500.0);
      for (int c = 0; c < classes; ++c) {
        EXPECT_NEAR(probabilities.view().Pixel(i)[c], std::exp(pixel[c] + 500.0) / total, 1e-6);
      }
    }
  }
}

TEST_P(Kernels, ResamplingWritesEachPixelAndNothingElse) {
  for (int i = 0; i < 100; ++i) {
    const Size to{random.Between(1, 30), random.Between(1, 4)};
    const int channels = random.Between(1, 35);
    const int spare = i % 2;  // A channel of another map.
    const FeatureMap input = RandomMap({random.Between(1, 30), 3}, channels, random);
    const Sampling sampling = Sampling::Bilinear(input.size, to);
    FeatureMap memory({to.width, to.height + 16}, channels + spare, 7);
    FeatureMap expected = memory;
    for (int p = 0; p < to.area(); ++p) {
      const Tap across = sampling.columns[p % to.width];
      const Tap down = sampling.rows[p / to.width];
      for (int c = 0; c < channels; ++c) {
        const auto along = [&](int y) {
          return std::lerp(input.At(across.low, y)[c], input.At(across.high, y)[c], across.share);
        };
        expected.view().Pixel(p)[c] = std::lerp(along(down.low), along(down.high), down.share);
      }
    }
    Resample(input.view(), sampling, {memory.values.data(), to, channels, channels + spare},
             serial);
    ASSERT_THAT(memory.values, ::testing::Pointwise(::testing::FloatNear(1e-5F), expected.values));
  }
}

// Whatever the squares are, a linear function of colour is its own best fit.
TEST_P(Kernels, TheGuidedFilterKeepsWhatIsLinearInColour) {
  for (const Size size : {Size{7, 6}, Size{23, 210}}) {
    const FeatureMap colours = RandomMap(size, kGuidedColours, random);
    const FeatureMap function = RandomMap({2 * kGuidedChannelStep, 1}, kGuidedTerms, random);
    FeatureMap values(size, function.size.width);
    for (Index i = 0; i < size.area(); ++i) {
      for (int c = 0; c < values.channels; ++c) {
        const float* terms = function.At(c, 0);
        values.view().Pixel(i)[c] =
            std::inner_product(terms, terms + 3, colours.view().Pixel(i), terms[3]);
      }
    }
    FeatureMap fits;
    GuidedFilter(colours, 1e-6F, pool).Fit(values, fits, pool);
    AddFits(values.view(), fits.view(), colours.view(), -1, values.view(), pool);
    EXPECT_THAT(values.values, ::testing::Each(::testing::FloatNear(0, 1e-3F)));
  }
}

}  // namespace
}  // namespace fcnseg::kernels
