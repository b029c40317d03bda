#include "kernels/pooling.h"

#include <algorithm>

#include "kernels/batch.h"
#include "kernels/for_each_row.h"

#ifndef FCNSEG_KERNELS_POOLING_RANGE
#define FCNSEG_KERNELS_POOLING_RANGE
namespace fcnseg::kernels {
namespace {

// The input pixels of one output pixel, along one axis.
struct Range {
  int begin = 0;
  int end = 0;

  Range(const PoolWindow& window, int position, int length)
      : begin(std::max(position * window.stride - window.padding, 0)),
        end(std::min(position * window.stride - window.padding + window.kernel, length)) {}
  Range(Index bin, Index bins, Index length)
      : begin(static_cast<int>(bin * length / bins)),
        end(static_cast<int>(CeilDiv((bin + 1) * length, bins))) {}
};

}  // namespace
}  // namespace fcnseg::kernels
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pooling.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

void MaxPoolRow(ConstFeatureView input, PoolWindow window, FeatureView output, int y) {
  const Range rows(window, y, input.size.height);
  for (int x = 0; x < output.size.width; ++x) {
    const Range columns(window, x, input.size.width);
    for (int c = 0; c < output.channels; c += kLanes) {
      const int count = output.channels - c;
      Vector most = Load(input.At(columns.begin, rows.begin) + c, count);
      for (int v = rows.begin; v < rows.end; ++v) {
        for (int u = columns.begin; u < columns.end; ++u) {
          most = hn::Max(most, Load(input.At(u, v) + c, count));
        }
      }
      Store(most, output.At(x, y) + c, count);
    }
  }
}

// The input rows [top, bottom) of one image.
void MaxPoolBand(MaxPoolBackward pass, FeatureView of_input, int top, int bottom) {
  int cleared = top;
  const auto clear_to = [&](int end) {
    if (end > cleared) std::fill(of_input.At(0, cleared), of_input.At(0, end), 0.0F);
    cleared = std::max(cleared, end);
  };
  for (int y = 0; y < pass.output.size.height; ++y) {
    const Range rows(pass.window, y, of_input.size.height);
    const int end = std::min(rows.end, bottom);
    if (end <= std::max(rows.begin, top)) continue;
    clear_to(end);
    for (int x = 0; x < pass.output.size.width; ++x) {
      const Range columns(pass.window, x, of_input.size.width);
      ForEachVector(of_input.channels, [&](int c, int count) FCNSEG_INLINE {
        const Vector most = Load(pass.output.At(x, y) + c, count);
        Vector unclaimed = Load(pass.gradient.At(x, y) + c, count);
        for (int v = rows.begin; v < end; ++v) {
          for (int u = columns.begin; u < columns.end; ++u) {
            const auto claims = hn::Eq(Load(pass.input.At(u, v) + c, count), most);
            float* const to = of_input.At(u, v) + c;
            if (v >= top) {
              Store(hn::Add(Load(to, count), hn::IfThenElseZero(claims, unclaimed)), to, count);
            }
            unclaimed = hn::IfThenZeroElse(claims, unclaimed);
          }
        }
      });
    }
  }
  clear_to(bottom);
}

// Row by row, so that a large window is read in order and its sum rounds little.
void Average(ConstFeatureView input, Range columns, Range rows, float* out) {
  const Vector share =
      Splat(1 / static_cast<float>(Index{columns.end - columns.begin} * (rows.end - rows.begin)));
  for (int v = rows.begin; v < rows.end; ++v) {
    for (int c = 0; c < input.channels; c += kLanes) {
      const int count = input.channels - c;
      Vector sum = hn::Zero(kFloats);
      for (int u = columns.begin; u < columns.end; ++u) {
        sum = hn::Add(sum, Load(input.At(u, v) + c, count));
      }
      const Vector above = v == rows.begin ? hn::Zero(kFloats) : Load(out + c, count);
      Store(hn::MulAdd(sum, share, above), out + c, count);
    }
  }
}

void AveragePoolRow(ConstFeatureView input, PoolWindow window, FeatureView output, int y) {
  for (int x = 0; x < output.size.width; ++x) {
    Average(input, {window, x, input.size.width}, {window, y, input.size.height}, output.At(x, y));
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(MaxPoolRow);
HWY_EXPORT(MaxPoolBand);
HWY_EXPORT(Average);
HWY_EXPORT(AveragePoolRow);

void MaxPool(ConstFeatureView input, const PoolWindow& window, FeatureView output,
             ParallelFor& parallel) {
  ForEachRow(output, parallel, HWY_DYNAMIC_POINTER(MaxPoolRow), input, window, output);
}

void MaxPoolGradient(const MaxPoolBackward& pass, FeatureView of_input, ParallelFor& parallel) {
  constexpr int kBand = 32;
  const Index bands = CeilDiv(of_input.size.height, kBand);
  parallel(pass.images * bands, [&](Index piece, int /*worker*/) {
    const Index image = piece / bands;
    const int top = static_cast<int>(piece % bands) * kBand;
    HWY_DYNAMIC_DISPATCH(MaxPoolBand)({NthImage(pass.input, image), NthImage(pass.output, image),
                                       NthImage(pass.gradient, image), pass.window},
                                      NthImage(of_input, image), top,
                                      std::min(top + kBand, of_input.size.height));
  });
}

void AveragePool(ConstFeatureView input, const PoolWindow& window, FeatureView output,
                 ParallelFor& parallel) {
  ForEachRow(output, parallel, HWY_DYNAMIC_POINTER(AveragePoolRow), input, window, output);
}

void AdaptivePool(ConstFeatureView input, FeatureView output, ParallelFor& parallel) {
  // There may be a single bin, so channels are shared out too.
  constexpr int kChannelsPerPiece = 256;
  const int slices = CeilDiv(input.channels, kChannelsPerPiece);
  const auto [width, height] = output.size;
  parallel(output.size.area() * slices, [&](Index piece, int /*worker*/) {
    const Index bin = piece / slices;
    const int first = static_cast<int>(piece % slices) * kChannelsPerPiece;
    HWY_DYNAMIC_DISPATCH(Average)(
        input.Slice(first, std::min(kChannelsPerPiece, input.channels - first)),
        {bin % width, width, input.size.width}, {bin / width, height, input.size.height},
        output.Pixel(bin) + first);
  });
}

}  // namespace fcnseg::kernels
#endif
