#include <fmt/format.h>

#include "kernel_support.h"
#include "kernels/conv_choice.h"
#include "kernels/filter_gradient.h"
#include "kernels/training_conv.h"

// Every method for each pass of a convolution in training, against its definition.
namespace fcnseg::kernels {
namespace {

using testing::RandomMap;
using testing::RandomValues;
using testing::RelativeError;

std::vector<float> Rounded(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

struct Batch {
  Batch(const ConvShape& of, Size in, int count, Random& random)
      : shape(of),
        images(count),
        input_size(in),
        output_size(OutputSize(shape, in)),
        input(RandomMap({in.width, in.height * images}, shape.in_channels, random)),
        gradient(RandomMap({output_size.width, output_size.height * images}, shape.out_channels,
                           random)),
        weights(RandomValues(
            Index{shape.OneGroup().in_channels} * shape.out_channels * shape.taps(), random)) {
    std::vector<double> sums[] = {std::vector<double>(gradient.values.size()),
                                  std::vector<double>(input.values.size()),
                                  std::vector<double>(weights.size())};
    ForEachProduct([&](Index x, Index w, Index y) {
      sums[0][y] += double{input.values[x]} * weights[w];
      sums[1][x] += double{gradient.values[y]} * weights[w];
      sums[2][w] += double{gradient.values[y]} * input.values[x];
    });
    output = Rounded(sums[0]);
    of_input = Rounded(sums[1]);
    of_filter = Rounded(sums[2]);
  }

  // Calls term(input's index, weight's index, output's index).
  void ForEachProduct(const auto& term) const {
    const int ins = shape.OneGroup().in_channels;
    for (Index pixel = 0; pixel < gradient.size.area(); ++pixel) {
      const auto [row, x] = std::div(static_cast<int>(pixel), output_size.width);
      const auto [image, y] = std::div(row, output_size.height);
      for (int tap = 0; tap < shape.taps(); ++tap) {
        const int u = SourceOf(shape, x, tap % shape.kernel, input_size.width);
        const int v = SourceOf(shape, y, tap / shape.kernel, input_size.height);
        if (u < 0 || v < 0) continue;
        const Index source = input.At(u, image * input_size.height + v) - input.values.data();
        for (Index out = 0; out < shape.out_channels; ++out) {
          for (Index in = 0; in < ins; ++in) {
            term(source + (shape.groups > 1 ? out : in),
                 shape.transposed ? (in * shape.taps() + tap) * shape.out_channels + out
                                  : (out * shape.taps() + tap) * ins + in,
                 pixel * shape.out_channels + out);
          }
        }
      }
    }
  }

  [[nodiscard]] ConstFeatureView Input() const {
    return {input.At(0, 0), input_size, input.channels};
  }
  [[nodiscard]] ConstFeatureView Gradient() const {
    return {gradient.At(0, 0), output_size, gradient.channels};
  }

  ConvShape shape;
  int images;
  Size input_size;
  Size output_size;
  FeatureMap input;
  FeatureMap gradient;
  std::vector<float> weights;
  std::vector<float> output;
  std::vector<float> of_input;
  std::vector<float> of_filter;
};

// Runs fill(memory), which must write every value.
void ExpectNear(const std::vector<float>& expected, double tolerance, const auto& fill) {
  std::vector<float> actual(expected.size(), NAN);
  fill(actual.data());
  EXPECT_LT(RelativeError(actual, expected), tolerance);
}

// As for prediction's kernels.
double Tolerance(const ConvMethod& method, const ConvShape& shape) {
  if (!method.arithmetic.integer) return 3e-5;
  if (method.tile == 0) return 7e-4;
  return method.tile + shape.kernel - 1 == 8 ? 1.5e-2 : 3e-3;
}

void InEachArithmetic(const std::vector<ConvMethod>& methods, const auto& check) {
  for (ConvMethod method : methods) {
    for (const Arithmetic arithmetic : {Arithmetic{}, {false, true}, {true, true}}) {
      method.arithmetic = arithmetic;
      SCOPED_TRACE(NameOf(method) + (arithmetic.paired ? " paired" : ""));
      check(method);
    }
  }
}

void Check(const ConvShape& s, Size size, int images, Random& random, ParallelFor& parallel) {
  if (const Size output = OutputSize(s, size); output.width < 1 || output.height < 1) return;
  SCOPED_TRACE(fmt::format("{}>{} k{} s{} p{} d{} g{} t{} at {} x {}", s.in_channels,
                           s.out_channels, s.kernel, s.stride, s.padding, s.dilation, s.groups,
                           s.transposed, images, ToString(size)));
  ASSERT_TRUE(TrainingConv::Takes(s));
  const Batch batch(s, size, images, random);
  const auto forward = [&](float* to) {
    return ConvCall{batch.Input(), {to, batch.output_size, s.out_channels}, {}, false, images};
  };
  TrainingConv conv(Precision::kFloat32, parallel);
  ExpectNear(batch.output, 3e-5,
             [&](float* to) { conv.Forward(s, batch.weights.data(), nullptr, forward(to)); });
  ExpectNear(batch.of_input, 3e-5, [&](float* to) {
    conv.InputGradient(s, batch.weights.data(),
                       {batch.Gradient(), {to, size, s.in_channels}, {}, false, images});
  });
  ExpectNear(batch.of_filter, 3e-5, [&](float* to) {
    conv.FilterGradient(s, images, batch.Input(), batch.Gradient(), to);
  });
  if (s.transposed) return;

  const Filter filter{
      s, batch.weights, {}, std::vector<float>(s.out_channels), WeightOrder::kChannelsLast};
  InEachArithmetic(TrainingMethodsFor(s, Precision::kFloat32), [&](const ConvMethod& method) {
    ExpectNear(batch.output, Tolerance(method, s),
               [&](float* to) { Convolve(method, filter, forward(to), parallel); });
  });
  FloatBuffer scratch;
  InEachArithmetic(MethodsFor(s, Precision::kFloat32), [&](const ConvMethod& method) {
    ExpectNear(batch.of_filter, Tolerance(method, s), [&](float* to) {
      FilterGradient(method, {s, images, batch.Input(), batch.Gradient(), to}, scratch, parallel);
    });
  });
}

TEST_P(Kernels, TrainAnyConvolution) {
  for (int i = 0; i < 70; ++i) {
    ConvShape shape{random.Between(1, 20), random.Between(1, 70),
                    std::array{1, 2, 3, 3, 3, 4, 7}[i % 7], random.Between(1, 3)};
    if (i % 2 == 0)
      shape = {16 * random.Between(1, 2), 16 * random.Between(1, 5), std::min(shape.kernel, 5)};
    shape.transposed = i % 10 == 1;
    const bool dense = shape.stride == 1 && !shape.transposed;
    if (dense) shape.dilation = random.Between(1, 3);
    shape.padding = random.Between(0, dense ? shape.dilation * shape.kernel : shape.kernel / 2);
    if (shape.transposed) shape.out_channels = random.Between(1, 20);
    Check(shape, {random.Between(1, 13), random.Between(1, 13)}, random.Between(1, 3), random,
          pool);
  }
}

TEST_P(Kernels, TrainConvolutionsOfManyBlocks) {
  // In tiles, in pixels, in channels, and depthwise.
  Check({16, 16, 3, 1, 1}, {70, 62}, 3, random, pool);
  Check({16, 16, 3, 1, 1}, {40, 40}, 1, random, serial);
  Check({3, 20, 7, 2, 3}, {50, 60}, 2, random, pool);
  Check({272, 288, 1}, {21, 10}, 2, random, pool);
  Check({320, 80, 3, 1, 2, 2}, {5, 4}, 2, random, pool);
  Check({256, 16, 3, 2, 1}, {9, 7}, 2, random, pool);
  Check({256, 16, 3, 1, 6, 6}, {7, 5}, 4, random, pool);
  Check({16, 16, 7, 1, 0}, {9, 12}, 2, random, pool);
  Check({272, 272, 3, 1, 2, 2, 272}, {7, 9}, 2, random, pool);
}

}  // namespace
}  // namespace fcnseg::kernels
