#include "kernels/encoding.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/encoding.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE float SquaredDistance(const float* a, const float* b, int channels) {
  Vector sum = hn::Zero(kFloats);
  for (int c = 0; c < channels; c += kLanes) {
    const Vector difference = hn::Sub(Load(a + c, channels - c), Load(b + c, channels - c));
    sum = hn::MulAdd(difference, difference, sum);
  }
  return hn::ReduceSum(kFloats, sum);
}

// Adds one pixel to `sums`, which has a row for each code. `shares` is scratch memory.
void EncodePixel(const float* pixel, const Codebook& codebook, std::span<float> shares,
                 float* sums) {
  const auto channels = static_cast<int>(codebook.codewords.size() / shares.size());
  const auto codeword = [&](Index code) { return &codebook.codewords[code * channels]; };
  for (Index code = 0; code < std::ssize(shares); ++code) {
    shares[code] = codebook.scales[code] * SquaredDistance(pixel, codeword(code), channels);
  }
  // Distances are large, so most shares lie far below rounding.
  constexpr float kNegligibleExponent = -40;
  const float most = std::ranges::max(shares);
  float total = 0;
  for (float& share : shares) {
    share = share - most < kNegligibleExponent ? 0 : std::exp(share - most);
    total += share;
  }
  for (Index code = 0; code < std::ssize(shares); ++code) {
    if (shares[code] == 0) continue;
    const Vector share = Splat(shares[code] / total);
    for (int c = 0; c < channels; c += kLanes) {
      const int count = channels - c;
      const Vector residual = hn::Sub(Load(pixel + c, count), Load(codeword(code) + c, count));
      float* sum = sums + code * channels + c;
      Store(hn::MulAdd(share, residual, Load(sum, count)), sum, count);
    }
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(EncodePixel);

void Encode(ConstFeatureView input, const Codebook& codebook, FeatureView output,
            FloatBuffer& scratch, ParallelFor& parallel) {
  // Each piece has sums of its own, and their number depends on the size alone.
  constexpr Index kLeastPixels = 256;
  constexpr Index kMostPieces = 64;
  const Index pixels = input.size.area();
  const Index pieces = std::min(CeilDiv(pixels, kLeastPixels), kMostPieces);
  const Index values = std::ssize(codebook.codewords);
  const Index piece_floats = values + output.channels;
  scratch.Reserve(pieces * piece_floats);
  parallel(pieces, [&](Index piece, int /*worker*/) {
    float* sums = scratch.data() + piece * piece_floats;
    std::fill_n(sums, values, 0.0F);
    for (Index i = piece * pixels / pieces; i < (piece + 1) * pixels / pieces; ++i) {
      HWY_DYNAMIC_DISPATCH(EncodePixel)(input.Pixel(i), codebook,
                                        {sums + values, codebook.scales.size()}, sums);
    }
  });
  float* total = scratch.data();
  for (Index piece = 1; piece < pieces; ++piece) {
    std::transform(total, total + values, total + piece * piece_floats, total, std::plus());
  }
  for (Index i = 0; i < values; ++i)
    output.Pixel(i % input.channels)[i / input.channels] = total[i];
}

}  // namespace fcnseg::kernels
#endif
