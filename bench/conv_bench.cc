// Times each convolution algorithm on typical layers, to show where our kernels beat oneDNN's and
// to check ChooseMethod and ChooseArithmetic.
//   fcnseg-conv-bench [--new-sizes] [--fast] [--arithmetic] [PART_OF_A_NAME]

#include <fmt/format.h>

#include <array>
#include <string_view>

#include "base/random.h"
#include "base/thread_pool.h"
#include "kernels/conv_choice.h"
#include "onednn_conv.h"

namespace fcnseg::kernels {
namespace {

struct Layer {
  std::string_view name;
  ConvShape shape;
  int input_side;
};

constexpr auto kLayers = std::to_array<Layer>({
    {"7x7 3>64 /2 520", {3, 64, 7, 2, 3}, 520},
    {"3x3 64>128 /2 104", {64, 128, 3, 2, 1}, 104},
    {"3x3 256>512 /2 26", {256, 512, 3, 2, 1}, 26},
    {"3x3 512>256 x2 10", {512, 256, 3, 2, 1, 1, 1, true}, 10},
    {"3x3 128>64 x2 40", {128, 64, 3, 2, 1, 1, 1, true}, 40},
    {"3x3 32>16 x2 160", {32, 16, 3, 2, 1, 1, 1, true}, 160},
    {"1x1 64>256 130", {64, 256}, 130},
    {"1x1 256>64 130", {256, 64}, 130},
    {"1x1 256>1024 65", {256, 1024}, 65},
    {"1x1 1024>256 65", {1024, 256}, 65},
    {"1x1 512>2048 65", {512, 2048}, 65},
    {"1x1 2048>512 65", {2048, 512}, 65},
    {"1x1 1536>512 60", {1536, 512}, 60},
    {"1x1 128>512 65", {128, 512}, 65},
    {"1x1 512>128 65", {512, 128}, 65},
    {"1x1 1024>256 30", {1024, 256}, 30},
    {"1x1 256>1024 30", {256, 1024}, 30},
    {"1x1 2048>512 13", {2048, 512}, 13},
    {"3x3 32>32 208", {32, 32, 3, 1, 1}, 208},
    {"3x3 128>32 208", {128, 32, 3, 1, 1}, 208},
    {"3x3 64>64 130", {64, 64, 3, 1, 1}, 130},
    {"3x3 128>128 65", {128, 128, 3, 1, 1}, 65},
    {"3x3 128>128 40", {128, 128, 3, 1, 1}, 40},
    {"3x3 256>256 20", {256, 256, 3, 1, 1}, 20},
    {"3x3 256>256 26", {256, 256, 3, 1, 1}, 26},
    {"3x3 512>512 10", {512, 512, 3, 1, 1}, 10},
    {"3x3 512>512 14", {512, 512, 3, 1, 1}, 14},
    {"3x3 256>256 d2 65", {256, 256, 3, 1, 2, 2}, 65},
    {"3x3 512>512 d4 65", {512, 512, 3, 1, 4, 4}, 65},
    {"3x3 1536 depthwise 60", {1536, 1536, 3, 1, 1, 1, 1536}, 60},
    {"3x3 1536 depthwise d8 60", {1536, 1536, 3, 1, 8, 8, 1536}, 60},
    {"3x3 512>512 3", {512, 512, 3, 1, 1}, 3},
    {"3x3 256>256 6", {256, 256, 3, 1, 1}, 6},
    {"5x5 96>256 2 groups 80", {96, 256, 5, 1, 2, 1, 2}, 80},
    {"7x7 512>4096 20", {512, 4096, 7}, 20},
    {"3x3 2048>512 65", {2048, 512, 3, 1, 1}, 65},
});

struct Options {
  bool new_sizes = false;  // Each run is a pixel narrower than the last, as in a folder of photos.
  Precision precision = Precision::kFloat32;
  bool each_arithmetic = false;  // Of the chosen algorithm, instead of each algorithm.
  std::string_view wanted;
};

void Fill(std::span<float> values) {
  Random random(1, Purpose::kWeights);
  for (float& value : values) value = static_cast<float>(random.Uniform(-1, 1));
}

// In a network, the other layers push a layer's weights out of the caches between its runs.
void EvictCaches() {
  constexpr Index kFloats = 16'000'000;
  static const FloatBuffer kSweep(kFloats);
  for (Index i = 0; i < kFloats; i += 16) kSweep.data()[i] += 1;
}

Size OutputSize(const ConvShape& shape, Size input) {
  const int reach = shape.dilation * (shape.kernel - 1) + 1;
  const auto side = [&](int in) {
    return shape.transposed ? in * shape.stride
                            : (in + 2 * shape.padding - reach) / shape.stride + 1;
  };
  return {side(input.width), side(input.height)};
}

void Report(const Layer& layer, const Options& options, ThreadPool& pool) {
  const ConvShape& shape = layer.shape;
  const Size input_size{layer.input_side, layer.input_side};
  const Size output_size = OutputSize(shape, input_size);
  std::vector<float> weights(Index{shape.out_channels} * shape.in_channels / shape.groups *
                             shape.kernel * shape.kernel);
  Fill(weights);
  const Filter filter{shape, weights, std::vector<float>(shape.out_channels, 1),
                      std::vector<float>(shape.out_channels)};
  const FloatBuffer input(input_size.area() * shape.in_channels);
  const FloatBuffer output(output_size.area() * shape.out_channels);
  const std::span input_values(input.data(), input_size.area() * shape.in_channels);
  Fill(input_values);

  const auto time = [&](const auto& convolve) {
    std::vector<double> times;
    for (int run = 0; run < 9; ++run) {
      const int change = options.new_sizes ? run % layer.input_side : 0;
      const Size size{input_size.width - change, input_size.height};
      const ConvCall call{.input = {input.data(), size, shape.in_channels},
                          .output = {output.data(), OutputSize(shape, size), shape.out_channels},
                          .relu = true};
      EvictCaches();
      pool(pool.workers(), [&](Index piece, int /*worker*/) {
        // Wakes the workers and leaves the input as its producer would.
        const std::size_t share = input_values.size() / pool.workers();
        for (float& value : input_values.subspan(piece * share, share)) value = -value;
      });
      const Stopwatch watch;
      convolve(call);
      times.push_back(watch.Milliseconds());
    }
    return Median(times);
  };

  fmt::print("{:<26} oneDNN {:6.2f}", layer.name, time(OneDnnConv(filter, pool)));
  const ConvMethod chosen = ChooseMethod(shape, output_size, options.precision);
  std::vector<ConvMethod> methods = MethodsFor(shape, options.precision);
  if (options.each_arithmetic) {
    methods.assign(4, chosen);
    for (int i = 0; i < 4; ++i) methods[i].arithmetic = {i >= 2, i % 2 == 1};
  }
  for (const ConvMethod& method : methods) {
    const auto convolution = MakeConvolution(method, filter);
    const FloatBuffer packed(convolution->PackedFloats());
    convolution->Pack(packed.data(), pool);
    FloatBuffer scratch;
    const double ms =
        time([&](const ConvCall& call) { convolution->Run(call, packed.data(), scratch, pool); });
    fmt::print(" | {}{} {:6.2f}{}", NameOf(method), method.arithmetic.paired ? " paired" : "", ms,
               method == chosen ? '*' : ' ');
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace fcnseg::kernels

int main(int argc, char** argv) {
  fcnseg::kernels::Options options;
  for (const std::string_view word : std::span(argv + 1, argc - 1)) {
    options.new_sizes |= word == "--new-sizes";
    options.each_arithmetic |= word == "--arithmetic";
    if (word == "--fast") options.precision = fcnseg::Precision::kFast;
    if (!word.starts_with("--")) options.wanted = word;
  }
  fcnseg::ThreadPool pool(0);
  fmt::print("Milliseconds; * is chosen\n");
  for (const auto& layer : fcnseg::kernels::kLayers) {
    if (!layer.name.contains(options.wanted)) continue;
    fcnseg::kernels::Report(layer, options, pool);
  }
}
