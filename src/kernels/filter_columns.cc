#include "kernels/filter_columns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/filter_columns.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// Each round moves one bit of a value's place from its lane to its vector.
HWY_INLINE void TransposeSquare(Vector (&square)[kLanes]) {
  Unrolled<hwy::CeilLog2(kLanes)>([&](auto /*round*/) FCNSEG_INLINE {
    Vector next[kLanes];
    Unrolled<kLanes / 2>([&](auto i) FCNSEG_INLINE {
      next[i] = hn::ConcatEven(kFloats, square[2 * i + 1], square[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(kFloats, square[2 * i + 1], square[2 * i]);
    });
    Unrolled<kLanes>([&](auto i) FCNSEG_INLINE { square[i] = next[i]; });
  });
}

void TransposeRows(Rows<const float> from, int rows, int columns, Rows<float> to) {
  for (int row = 0; row < rows; row += kLanes) {
    const auto turn = [&](int present) FCNSEG_INLINE {
      ForEachVector(columns, [&](int column, int count) FCNSEG_INLINE {
        Vector square[kLanes];
        Unrolled<kLanes>([&](auto i) FCNSEG_INLINE {
          if (column % kLineFloats == 0) Prefetch(from[row + i + kLineFloats] + column);
          square[i] = i < present ? Load(from[row + i] + column, count) : hn::Zero(kFloats);
        });
        TransposeSquare(square);
        Unrolled<kLanes>([&](auto i) FCNSEG_INLINE {
          if (i < count) Store(square[i], to[column + i] + row);
        });
      });
    };
    rows - row >= kLanes ? turn(kLanes) : turn(rows - row);
  }
}

void CopyChannelsLast(const Filter& filter, Panel panel, int matrices, Rows<float> panels) {
  const Index in_channels = filter.shape.in_channels;
  const Rows<const float> channels{filter.weights.data(), in_channels * filter.shape.taps()};
  const int outs = std::min(panel.width, filter.shape.out_channels - panel.first_column);
  for (int tap = 0; tap < matrices; ++tap) {
    const float* first = channels[panel.first_column] + tap * in_channels + panel.first_row;
    TransposeRows({first, channels.stride}, outs, panel.depth, {panels[tap], panel.width});
  }
}

void CopyReversed(const Filter& filter, Panel panel, int matrices, Rows<float> panels) {
  const int in_channels = filter.shape.in_channels;
  const int taps = filter.shape.taps();
  const Rows<const float> rows{filter.weights.data() + panel.first_column,
                               filter.shape.out_channels};
  const int outs = filter.shape.out_channels - panel.first_column;
  for (int row = 0; row < panel.depth; ++row) {
    const auto [first_tap, in] = std::div(panel.first_row + row, in_channels);
    for (int i = 0; i < matrices; ++i) {
      const float* from = rows[Index{in} * taps + taps - 1 - first_tap - i];
      float* to = panels[i] + Index{row} * panel.width;
      for (int column = 0; column < panel.width; column += kLanes) {
        Store(Load(from + column, std::max(outs - column, 0)), to + column);
      }
    }
  }
}

// Reads each output channel's weights in their order, a square at a time, and turns it round.
void CopyPyTorch(const Filter& filter, Panel panel, int matrices, Rows<float> panels) {
  const bool by_tap = matrices == filter.shape.taps();
  const int in_channels = filter.shape.in_channels;
  const int taps = filter.shape.taps();
  const Rows<const float> channels{filter.weights.data(), Index{in_channels} * taps};
  const int begin = by_tap ? panel.first_row * taps : 0;
  const int end = by_tap ? begin + panel.depth * taps : in_channels * taps;
  for (int column = 0; column < panel.width; column += kLanes) {
    const int first_out = panel.first_column + column;
    const int outs = std::clamp(filter.shape.out_channels - first_out, 0, kLanes);
    const Vector scale =
        Load(filter.scale.data() + std::min(first_out, filter.shape.out_channels), outs);
    int in = begin / taps;
    int tap = 0;
    ForEachVector(end - begin, [&](int at, int count) FCNSEG_INLINE {
      Vector square[kLanes];
      Unrolled<kLanes>([&](auto i) FCNSEG_INLINE {
        square[i] =
            i < outs ? Load(channels[first_out + i] + begin + at, count) : hn::Zero(kFloats);
      });
      TransposeSquare(square);
      for (int i = 0; i < count; ++i) {
        const int row = (by_tap ? in : tap * in_channels + in) - panel.first_row;
        if (row >= 0 && row < panel.depth) {
          const Vector scaled = hn::Mul(square[i], scale);
          Store(hn::IfThenZeroElse(hn::Lt(hn::Abs(scaled), Splat(kLeastWeight)), scaled),
                panels[by_tap ? tap : 0] + Index{row} * panel.width + column);
        }
        if (++tap == taps) {
          tap = 0;
          ++in;
        }
      }
    });
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(TransposeRows);
HWY_EXPORT(CopyPyTorch);
HWY_EXPORT(CopyChannelsLast);
HWY_EXPORT(CopyReversed);

void Transpose(Rows<const float> from, int rows, int columns, Rows<float> to) {
  HWY_DYNAMIC_DISPATCH(TransposeRows)(from, rows, columns, to);
}

Rows<float> CopyPanels(const Filter& filter, const Panel& panel, int matrices, int spare) {
  thread_local FloatBuffer memory;
  const Index stride = Index{panel.depth} * panel.width + kLineFloats;
  memory.Reserve((matrices + spare) * stride);
  const Rows<float> panels{memory.data(), stride};
  auto copy = HWY_DYNAMIC_POINTER(CopyPyTorch);
  if (filter.order == WeightOrder::kChannelsLast) copy = HWY_DYNAMIC_POINTER(CopyChannelsLast);
  if (filter.order == WeightOrder::kReversed) copy = HWY_DYNAMIC_POINTER(CopyReversed);
  copy(filter, panel, matrices, panels);
  return panels;
}

}  // namespace fcnseg::kernels
#endif
