#include "kernels/transposed_conv.h"

#include <algorithm>
#include <utility>

#include "kernels/gemm_conv.h"
#include "kernels/packed_layout.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transposed_conv.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// `products` holds the input's rows from `first_row` on, with a pixel's taps one after another.
void SumTaps(ConvCall call, const Filter& filter, ConstFeatureView products, int first_row, int y) {
  const ConvShape shape = filter.shape;
  const int channels = shape.out_channels;
  const int width = call.output.size.width;
  const Rows<float> out{call.output.At(0, y), call.output.stride};
  // A pass along the row for each tap has no branches to mispredict.
  ForEachVector(channels, [&](int c, int count) FCNSEG_INLINE {
    const Vector bias = Load(&filter.bias[c], count);
    for (int x = 0; x < width; ++x) {
      const bool adds = call.residual.data != nullptr;
      Store(adds ? hn::Add(bias, Load(call.residual.At(x, y) + c, count)) : bias, out[x] + c,
            count);
    }
    const int top = y + shape.padding;  // Counted from before the padding is cut off.
    for (int ky = top % shape.stride; ky < std::min(shape.kernel, top + 1); ky += shape.stride) {
      const int v = (top - ky) / shape.stride;
      for (int kx = 0; kx < shape.kernel && v < call.input.size.height; ++kx) {
        const int shift = kx - shape.padding;
        const int end =
            std::min(products.size.width, CeilDiv(std::max(width - shift, 0), shape.stride));
        const Rows<const float> tap{
            products.At(0, v - first_row) + Index{ky * shape.kernel + kx} * channels + c,
            products.stride};
        for (int u = CeilDiv(std::max(-shift, 0), shape.stride); u < end; ++u) {
          float* const sum = out[u * shape.stride + shift] + c;
          Store(hn::Add(Load(sum, count), Load(tap[u], count)), sum, count);
        }
      }
    }
    for (int x = 0; x < width && call.relu; ++x)
      Store(Relu(Load(out[x] + c, count)), out[x] + c, count);
  });
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {
namespace {

HWY_EXPORT(SumTaps);

// Products that stay in a core's second-level cache, and that many workers' share of the last
// level.
constexpr Index kSmallBandFloats = 150'000;
constexpr Index kLargeBandFloats = 2'000'000;

class TransposedConv final : public Convolution {
 public:
  TransposedConv(Filter filter, Arithmetic arithmetic)
      : filter_(std::move(filter)),
        shape_(filter_.shape),
        arithmetic_(arithmetic),
        reach_(CeilDiv(shape_.kernel, shape_.stride)),
        columns_(shape_.taps() * shape_.out_channels),
        multiply_(ToEveryTap({})) {}

  [[nodiscard]] Index PackedFloats() const override { return multiply_->PackedFloats(); }

  void Pack(float* packed, ParallelFor& parallel) const override {
    if (filter_.order == WeightOrder::kChannelsLast) {
      return ToEveryTap(filter_.weights, WeightOrder::kReversed)->Pack(packed, parallel);
    }
    const Index taps = shape_.taps();
    std::vector<float> matrix(filter_.weights.size());
    parallel(shape_.out_channels, [&](Index out, int /*worker*/) {
      for (Index in = 0; in < shape_.in_channels; ++in) {
        for (Index tap = 0; tap < taps; ++tap) {
          matrix[(tap * shape_.out_channels + out) * shape_.in_channels + in] =
              filter_.weights[(in * shape_.out_channels + out) * taps + tap] * filter_.scale[out];
        }
      }
    });
    ToEveryTap(matrix)->Pack(packed, parallel);
  }

  void Run(const ConvCall& call, const float* packed, FloatBuffer& scratch,
           ParallelFor& parallel) const override {
    for (int image = 0; image < call.images; ++image) {
      RunImage(call.OfImage(image), packed, scratch, parallel);
    }
  }

 private:
  void RunImage(const ConvCall& call, const float* packed, FloatBuffer& scratch,
                ParallelFor& parallel) const {
    // A band of output rows needs the products of one input row for each stride, and of those
    // that reach into it from above. Neighbouring bands compute those twice.
    const Index row_floats = Index{call.input.size.width} * columns_;
    const Index small_rows = kSmallBandFloats / row_floats;
    const bool side_by_side = small_rows >= Index{2} * reach_ &&
                              call.input.size.height >= 2 * small_rows * parallel.workers();
    const Index rows = side_by_side
                           ? small_rows
                           : std::max<Index>(kLargeBandFloats / row_floats, Index{4} * reach_);
    const Index band_height = (rows - reach_ + 1) * shape_.stride;
    const auto bands = CeilDiv<Index>(call.output.size.height + shape_.padding, band_height);
    const Index band_floats = std::min<Index>(rows, call.input.size.height) * row_floats;

    const auto run = [&](Index band, FloatBuffer& memory, ParallelFor& within) {
      memory.Reserve(band_floats);
      const Index top = band * band_height - shape_.padding;
      RunBand(call, packed, static_cast<int>(std::max<Index>(top, 0)),
              static_cast<int>(std::min<Index>(top + band_height, call.output.size.height)),
              memory.data(), within);
    };
    if (side_by_side) {
      parallel(bands, [&](Index band, int /*worker*/) {
        thread_local FloatBuffer own;
        SerialFor serial;
        run(band, own, serial);
      });
    } else {
      for (Index band = 0; band < bands; ++band) run(band, scratch, parallel);
    }
  }

  // A 1x1 convolution to the channels of every tap.
  [[nodiscard]] std::unique_ptr<Convolution> ToEveryTap(
      std::span<const float> weights, WeightOrder order = WeightOrder::kPyTorch) const {
    return MakeGemmConv({{shape_.in_channels, columns_},
                         weights,
                         std::vector<float>(columns_, 1),
                         std::vector<float>(columns_),
                         order},
                        arithmetic_);
  }

  void RunBand(const ConvCall& call, const float* packed, int top, int bottom, float* memory,
               ParallelFor& parallel) const {
    if (top >= bottom) return;
    const int first =
        std::max(top + shape_.padding - shape_.kernel + shape_.stride, 0) / shape_.stride;
    const int end =
        std::min((bottom - 1 + shape_.padding) / shape_.stride + 1, call.input.size.height);
    const Size size{call.input.size.width, end - first};
    const FeatureView products{memory, size, columns_};
    if (first < end) {
      FloatBuffer unused;
      multiply_->Run(
          {{call.input.At(0, first), size, call.input.channels, call.input.stride}, products},
          packed, unused, parallel);
    }
    parallel(bottom - top, [&](Index row, int /*worker*/) {
      HWY_DYNAMIC_DISPATCH(SumTaps)(call, filter_, products, first, top + static_cast<int>(row));
    });
  }

  Filter filter_;
  ConvShape shape_;
  Arithmetic arithmetic_;
  int reach_;  // The most input rows that add to one output row.
  int columns_;
  std::unique_ptr<Convolution> multiply_;
};

}  // namespace

std::unique_ptr<Convolution> MakeTransposedConv(Filter filter, Arithmetic arithmetic) {
  return std::make_unique<TransposedConv>(std::move(filter), arithmetic);
}

}  // namespace fcnseg::kernels
#endif
