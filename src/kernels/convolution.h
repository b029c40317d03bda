#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/float_buffer.h"
#include "base/parallel_for.h"
#include "base/raster.h"
#include "kernels/arithmetic.h"
#include "kernels/batch.h"

namespace fcnseg::kernels {

struct ConvShape {
  int in_channels = 0;
  int out_channels = 0;
  int kernel = 1;
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  int groups = 1;
  bool transposed = false;

  [[nodiscard]] int taps() const { return kernel * kernel; }
  [[nodiscard]] ConvShape OneGroup() const {
    return {in_channels / groups,
            out_channels / groups,
            kernel,
            stride,
            padding,
            dilation,
            1,
            transposed};
  }
};

// How a filter's weights lie in memory, from the outermost index to the innermost.
enum class WeightOrder : std::uint8_t {
  kPyTorch,       // Output, input, tap. If transposed: input, output, tap.
  kChannelsLast,  // Output, tap, input. If transposed: input, tap, output.
  // Input, mirrored tap, output: the channels-last weights of the convolution whose input's
  // gradient this one computes.
  kReversed,
};

// A convolution's parameters, with any normalisation that follows it folded into `scale` and
// `bias`.
struct Filter {
  ConvShape shape;
  std::span<const float> weights;
  std::vector<float> scale;  // Multiplies each output channel's weights. Only in PyTorch's order.
  std::vector<float> bias;
  WeightOrder order = WeightOrder::kPyTorch;
};

// output = relu?(convolution of input + bias + residual). `residual` is optional, and may be the
// output's own memory.
struct ConvCall {
  ConstFeatureView input;
  FeatureView output;
  ConstFeatureView residual;
  bool relu = false;
  int images = 1;  // The maps show the first, and the others follow it in memory.

  [[nodiscard]] ConvCall OfImage(Index image) const {
    return {NthImage(input, image), NthImage(output, image), NthImage(residual, image), relu};
  }
};

// One way to apply one filter, to inputs of any size. The caller keeps the packed weights, for as
// long as they are worth their memory. Several threads may use it at once.
class Convolution {
 public:
  virtual ~Convolution() = default;

  [[nodiscard]] virtual Index PackedFloats() const = 0;
  // `packed` must start a cache line.
  virtual void Pack(float* packed, ParallelFor& parallel) const = 0;
  // `scratch` grows as needed, and holds nothing from call to call.
  virtual void Run(const ConvCall& call, const float* packed, FloatBuffer& scratch,
                   ParallelFor& parallel) const = 0;
};

enum class ConvAlgorithm : std::uint8_t { kGemm, kWinograd, kStreamedWinograd, kDepthwise };

struct ConvMethod {
  ConvAlgorithm algorithm = ConvAlgorithm::kGemm;
  int tile = 0;  // Winograd's: the side of the outputs that are computed together.
  Arithmetic arithmetic;

  auto operator<=>(const ConvMethod&) const = default;
};

// The filter's weights must outlive the result.
[[nodiscard]] std::unique_ptr<Convolution> MakeConvolution(const ConvMethod& method, Filter filter);

}  // namespace fcnseg::kernels
