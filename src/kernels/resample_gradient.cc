#include "kernels/resample_gradient.h"

#include <algorithm>

#include "kernels/batch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample_gradient.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE void AddShare(const float* from, float share, int channels, float* to) {
  if (share == 0) return;
  ForEachVector(channels, [&](int c, int count) FCNSEG_INLINE {
    Store(hn::MulAdd(Splat(share), Load(from + c, count), Load(to + c, count)), to + c, count);
  });
}

void AcrossRow(ConstFeatureView gradient, const Sampling& sampling, int y, Rows<float> columns) {
  for (int x = 0; x < gradient.size.width; ++x) {
    const Tap tap = sampling.columns[x];
    AddShare(gradient.At(x, y), tap.gain * (1 - tap.share), gradient.channels, columns[tap.low]);
    AddShare(gradient.At(x, y), tap.gain * tap.share, gradient.channels, columns[tap.high]);
  }
}

void AddToRow(Rows<const float> columns, float share, FeatureView map, int v) {
  for (int u = 0; u < map.size.width; ++u) AddShare(columns[u], share, map.channels, map.At(u, v));
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(AcrossRow);
HWY_EXPORT(AddToRow);

void ResampleGradient(ConstFeatureView gradient, const Sampling& sampling, int images,
                      FeatureView of_input, ParallelFor& parallel) {
  GatherRowGradients(
      sampling, images, of_input, parallel, [&](Index image, int y, Rows<float> columns) {
        HWY_DYNAMIC_DISPATCH(AcrossRow)(NthImage(gradient, image), sampling, y, columns);
      });
}

void GatherRowGradients(const Sampling& sampling, int images, FeatureView of_input,
                        ParallelFor& parallel,
                        const std::function<void(Index, int, Rows<float>)>& across) {
  // A piece owns a band of the input. Rows between two bands are worked out by both.
  const Size size = of_input.size;
  const int band = CeilDiv(size.height, CeilDiv(2 * parallel.workers(), images));
  const Index bands = CeilDiv(size.height, band);
  parallel(images * bands, [&](Index piece, int /*worker*/) {
    const FeatureView map = NthImage(of_input, piece / bands);
    const int top = static_cast<int>(piece % bands) * band;
    const int bottom = std::min(top + band, size.height);
    std::fill(map.At(0, top), map.At(0, bottom), 0.0F);
    const Index stride = RoundUp(map.channels, kLineFloats);
    thread_local FloatBuffer memory;
    memory.Reserve(size.width * stride);
    const Rows<float> columns{memory.data(), stride};
    for (int y = 0; y < std::ssize(sampling.rows); ++y) {
      const Tap tap = sampling.rows[y];
      if (tap.high < top || tap.low >= bottom) continue;
      std::fill_n(columns.data, size.width * stride, 0.0F);
      across(piece / bands, y, columns);
      const auto add = HWY_DYNAMIC_POINTER(AddToRow);
      if (tap.low >= top) add(columns, tap.gain * (1 - tap.share), map, tap.low);
      if (tap.high < bottom && tap.share > 0) add(columns, tap.gain * tap.share, map, tap.high);
    }
  });
}

}  // namespace fcnseg::kernels
#endif
