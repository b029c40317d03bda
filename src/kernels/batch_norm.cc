#include "kernels/batch_norm.h"

#include <algorithm>
#include <vector>

#include "kernels/for_each_row.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/batch_norm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// Adds two terms of each value of the pixels [begin, end) to `sums`. terms_of(channel, count) loads
// what a vector of channels needs, and gives a function of a pixel and the two sums.
HWY_INLINE void SumPixels(Index begin, Index end, int channels, float* sums, const auto& terms_of) {
  // Narrow maps stay in registers for longer, and wide ones are read as a few streams.
  const Index run = std::clamp(1024 / channels, 4, 32);
  for (Index first = begin; first < end; first += run) {
    const Index last = std::min(first + run, end);
    ForEachVector(channels, [&](int c, int count) FCNSEG_INLINE {
      const auto add_terms = terms_of(c, count);
      Vector plain = hn::Zero(kFloats);
      Vector products = hn::Zero(kFloats);
      for (Index pixel = first; pixel < last; ++pixel) add_terms(pixel, plain, products);
      Store(hn::Add(plain, Load(sums + c, count)), sums + c, count);
      Store(hn::Add(products, Load(sums + channels + c, count)), sums + channels + c, count);
    });
  }
}

// The next runs of pixels, which the hardware is slow to see coming.
constexpr Index kAhead = 2048;

// About the first pixel, so that a large mean does not swamp the variance.
void MomentsOf(ConstFeatureView input, Index begin, Index end, float* sums) {
  const Index ahead = std::max(kAhead, 4 * input.stride);
  SumPixels(begin, end, input.channels, sums, [&](int c, int count) FCNSEG_INLINE {
    return [=, origin = Load(input.data + c, count)](Index pixel, Vector& plain, Vector& squares)
               FCNSEG_INLINE {
                 Prefetch(input.Pixel(pixel) + c + ahead);
                 const Vector value = hn::Sub(Load(input.Pixel(pixel) + c, count), origin);
                 plain = hn::Add(plain, value);
                 squares = hn::MulAdd(value, value, squares);
               };
  });
}

HWY_INLINE Vector WherePositive(Vector output, Vector gradient) {
  return hn::IfThenElseZero(hn::Gt(output, hn::Zero(kFloats)), gradient);
}

void GradientSumsOf(NormBackward pass, ConstFeatureView output, FeatureView behind, Index begin,
                    Index end, float* sums) {
  const Index ahead = std::max(kAhead, 4 * pass.input.stride);
  const Index gradient_ahead = ahead / pass.input.stride * pass.gradient.stride;
  SumPixels(begin, end, pass.input.channels, sums, [&](int c, int count) FCNSEG_INLINE {
    return [=, scale = Load(pass.scale + c, count), shift = Load(pass.shift + c, count),
            mean = Load(pass.mean + c, count)](Index pixel, Vector& plain, Vector& products)
               FCNSEG_INLINE {
                 Prefetch(pass.input.Pixel(pixel) + c + ahead);
                 Prefetch(pass.gradient.Pixel(pixel) + c + gradient_ahead);
                 const Vector input = Load(pass.input.Pixel(pixel) + c, count);
                 Vector gradient = Load(pass.gradient.Pixel(pixel) + c, count);
                 if (output.data != nullptr) {
                   Prefetch(output.Pixel(pixel) + c + ahead);
                   gradient = WherePositive(Load(output.Pixel(pixel) + c, count), gradient);
                   Store(gradient, behind.Pixel(pixel) + c, count);
                 } else if (pass.relu) {
                   gradient = WherePositive(hn::MulAdd(input, scale, shift), gradient);
                 }
                 plain = hn::Add(plain, gradient);
                 products = hn::MulAdd(gradient, hn::Sub(input, mean), products);
               };
  });
}

void InputGradientRow(NormBackward pass, const float* slope, const float* offset, FeatureView out,
                      int y) {
  for (int x = 0; x < out.size.width; ++x) {
    ForEachVector(out.channels, [&](int c, int count) FCNSEG_INLINE {
      const auto of = [&](const float* values) FCNSEG_INLINE { return Load(values + c, count); };
      const Vector input = of(pass.input.At(x, y));
      Vector gradient = of(pass.gradient.At(x, y));
      if (pass.relu) {
        gradient = WherePositive(hn::MulAdd(input, of(pass.scale), of(pass.shift)), gradient);
      }
      const Vector through_statistics =
          hn::MulAdd(of(slope), hn::Sub(input, of(pass.mean)), of(offset));
      Store(hn::MulAdd(of(pass.scale), gradient, through_statistics), out.At(x, y) + c, count);
    });
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {
namespace {

HWY_EXPORT(MomentsOf);
HWY_EXPORT(GradientSumsOf);
HWY_EXPORT(InputGradientRow);

// Runs sum(arguments..., begin, end, sums) on pieces of the map, in floats, and adds those up.
void SumInPieces(ConstFeatureView map, double* sums, ParallelFor& parallel, const auto& sum,
                 const auto&... arguments) {
  const Index pixels = map.size.area();
  const Index step = std::clamp<Index>(CeilDiv<Index>(pixels, 16), 64, 4096);
  const Index pieces = CeilDiv(pixels, step);
  const Index count = Index{2} * map.channels;
  const Index stride = count + 32;  // So that no two workers write to one line.
  std::vector<float> parts(pieces * stride);
  parallel(pieces, [&](Index piece, int /*worker*/) {
    sum(arguments..., piece * step, std::min((piece + 1) * step, pixels), &parts[piece * stride]);
  });
  std::fill_n(sums, count, 0.0);
  for (Index piece = 0; piece < pieces; ++piece) {
    for (Index i = 0; i < count; ++i) sums[i] += parts[piece * stride + i];
  }
}

}  // namespace

void SumMoments(ConstFeatureView input, double* sums, ParallelFor& parallel) {
  SumInPieces(input, sums, parallel, HWY_DYNAMIC_POINTER(MomentsOf), input);
  const auto pixels = static_cast<double>(input.size.area());
  for (int c = 0; c < input.channels; ++c) {
    const double origin = input.data[c];
    sums[input.channels + c] += origin * (2 * sums[c] + pixels * origin);
    sums[c] += pixels * origin;
  }
}

void SumNormGradient(const NormBackward& pass, ConstFeatureView output, FeatureView behind,
                     double* sums, ParallelFor& parallel) {
  SumInPieces(pass.input, sums, parallel, HWY_DYNAMIC_POINTER(GradientSumsOf), pass, output,
              behind);
}

void NormInputGradient(const NormBackward& pass, const float* slope, const float* offset,
                       FeatureView of_input, ParallelFor& parallel) {
  ForEachRow(of_input, parallel, HWY_DYNAMIC_POINTER(InputGradientRow), pass, slope, offset,
             of_input);
}

}  // namespace fcnseg::kernels
#endif
