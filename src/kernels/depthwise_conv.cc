#include "kernels/depthwise_conv.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/filter_columns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_conv.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

constexpr int kTaps = 9;

// The input pixels of an output, with `zeros` for padding.
HWY_INLINE void FindTaps(ConstFeatureView input, const ConvShape& shape, Index x, Index y,
                         const float* zeros, const float* (&pixels)[kTaps]) {
  for (Index tap = 0; tap < kTaps; ++tap) {
    const Index u = x * shape.stride - shape.padding + tap % 3 * shape.dilation;
    const Index v = y * shape.stride - shape.padding + tap / 3 * shape.dilation;
    const bool inside = u >= 0 && u < input.size.width && v >= 0 && v < input.size.height;
    pixels[tap] = inside ? input.At(u, v) : zeros;
  }
}

// `sums` holds a row of channels for each tap, and then one of zeros that stands for padding.
void SumTapsOfRow(ConstFeatureView input, ConstFeatureView gradient, const ConvShape& shape,
                  float* sums, Index y) {
  const Index channels = input.channels;
  const float* zeros = sums + kTaps * channels;
  // Two pixels at a time halve the traffic to the sums.
  for (Index x = 0; x < gradient.size.width; x += 2) {
    const float* inputs[2][kTaps];
    FindTaps(input, shape, x, y, zeros, inputs[0]);
    FindTaps(input, shape, x + 1, y, zeros, inputs[1]);
    const float* second = x + 1 < gradient.size.width ? gradient.At(x + 1, y) : zeros;
    for (Index c = 0; c < channels; c += kLanes) {
      const Vector left = Load(gradient.At(x, y) + c);
      const Vector right = Load(second + c);
      Unrolled<kTaps>([&](auto tap) FCNSEG_INLINE {
        float* const sum = sums + tap * channels + c;
        const Vector half = hn::MulAdd(left, Load(inputs[0][tap] + c), Load(sum));
        Store(hn::MulAdd(right, Load(inputs[1][tap] + c), half), sum);
      });
    }
  }
}

// `weights` holds a row of channels for each tap, and then one of zeros that stands for padding.
void DepthwiseRow(const ConvCall& call, const Filter& filter, const float* weights, Index y) {
  const Index channels = filter.shape.out_channels;
  const float* bias = filter.bias.data();
  const bool relu = call.relu;
  for (Index x = 0; x < call.output.size.width; ++x) {
    const float* inputs[kTaps];
    FindTaps(call.input, filter.shape, x, y, weights + kTaps * channels, inputs);
    const float* residual = call.residual.data != nullptr ? call.residual.At(x, y) : nullptr;
    float* out = call.output.At(x, y);
    for (Index c = 0; c < channels; c += kLanes) {
      Vector sum = Load(bias + c);
      Unrolled<kTaps>([&](auto tap) FCNSEG_INLINE {
        sum = hn::MulAdd(Load(inputs[tap] + c), Load(weights + tap * channels + c), sum);
      });
      if (residual != nullptr) sum = hn::Add(sum, Load(residual + c));
      Store(relu ? Relu(sum) : sum, out + c);
    }
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {
namespace {

HWY_EXPORT(DepthwiseRow);
HWY_EXPORT(SumTapsOfRow);

class DepthwiseConv final : public Convolution {
 public:
  explicit DepthwiseConv(Filter filter) : filter_(std::move(filter)) {}

  [[nodiscard]] Index PackedFloats() const override {
    return Index{10} * filter_.shape.out_channels;
  }

  void Pack(float* packed, ParallelFor& /*parallel*/) const override {
    const Index channels = filter_.shape.out_channels;
    for (Index i = 0; i < 9 * channels; ++i) {
      const Index tap = filter_.order == WeightOrder::kReversed ? 8 - i % 9 : i % 9;
      const float scale = filter_.order == WeightOrder::kPyTorch ? filter_.scale[i / 9] : 1;
      packed[tap * channels + i / 9] = ScaledWeight(filter_.weights[i], scale);
    }
    std::fill_n(packed + 9 * channels, channels, 0.0F);
  }

  void Run(const ConvCall& call, const float* packed, FloatBuffer& /*scratch*/,
           ParallelFor& parallel) const override {
    // Rows one dilation apart share two of their three input rows, so a piece takes a run of them.
    constexpr Index kRowsPerPiece = 8;
    const Index height = call.output.size.height;
    const Index step = filter_.shape.dilation;
    const Index runs = CeilDiv(height, step * kRowsPerPiece);
    parallel(call.images * step * runs, [&](Index number, int /*worker*/) {
      const auto [image, piece] = std::div(number, step * runs);
      const Index first = piece / runs + piece % runs * step * kRowsPerPiece;
      for (Index y = first; y < std::min(height, first + step * kRowsPerPiece); y += step) {
        HWY_DYNAMIC_DISPATCH(DepthwiseRow)(call.OfImage(image), filter_, packed, y);
      }
    });
  }

 private:
  Filter filter_;
};

}  // namespace

void DepthwiseFilterGradient(const ConvShape& shape, int images, ConstFeatureView input,
                             ConstFeatureView gradient, float* of_filter, ParallelFor& parallel) {
  // Few enough that the sums stay in the first-level cache, and three rows in the second.
  constexpr int kChannelsPerPiece = 256;
  parallel(CeilDiv(input.channels, kChannelsPerPiece), [&](Index piece, int /*worker*/) {
    const int first = static_cast<int>(piece) * kChannelsPerPiece;
    const int count = std::min(kChannelsPerPiece, input.channels - first);
    alignas(64) std::array<float, std::size_t{10} * kChannelsPerPiece> sums{};
    for (int image = 0; image < images; ++image) {
      for (int top = 0; top < shape.dilation; ++top) {
        for (int y = top; y < gradient.size.height; y += shape.dilation) {
          HWY_DYNAMIC_DISPATCH(SumTapsOfRow)(NthImage(input, image).Slice(first, count),
                                             NthImage(gradient, image).Slice(first, count), shape,
                                             sums.data(), y);
        }
      }
    }
    for (int i = 0; i < 9 * count; ++i) of_filter[9 * first + i] = sums[i % 9 * count + i / 9];
  });
}

std::unique_ptr<Convolution> MakeDepthwiseConv(Filter filter) {
  return std::make_unique<DepthwiseConv>(std::move(filter));
}

}  // namespace fcnseg::kernels
#endif
