#include "kernels/packed_layout.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packed_layout.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/scaling-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

int PanelWidth() { return kPanelVectors * kLanes; }
int RowStep(Arithmetic arithmetic) { return TileRows(arithmetic.integer, arithmetic.paired); }

template <typename Words, int kVectors>
void StoreScaled(Panel panel, Rows<const float> values, Rows<float> to) {
  const auto each_vector = [](const auto& body) FCNSEG_INLINE { Unrolled<kVectors>(body); };
  Vector gains[kVectors];
  Vector pairs[kVectors];
  Vector squares[kVectors];
  Vector most[kVectors];
  each_vector([&](auto v) FCNSEG_INLINE { squares[v] = most[v] = pairs[v] = hn::Zero(kFloats); });
  for (int k = 0; k < panel.depth; ++k) {
    each_vector([&](auto v) FCNSEG_INLINE {
      const Vector value = Load(values[k] + v * kLanes);
      squares[v] = hn::MulAdd(value, value, squares[v]);
      most[v] = hn::Max(most[v], hn::Abs(value));
    });
  }
  each_vector([&](auto v) FCNSEG_INLINE {
    const Vector factor = Words::Factor(squares[v], most[v]);
    Store(factor, to[0] + v * kLanes);
    gains[v] = hn::Div(Splat(1), factor);
  });

  const auto word = [&](int k, int v) FCNSEG_INLINE {
    const auto value = [&](int row) FCNSEG_INLINE {
      return row < panel.depth ? Load(values[row] + Index{v} * kLanes) : hn::Zero(kFloats);
    };
    if constexpr (Words::kInteger) {
      return Words::Words(hn::InterleaveEven(Words::kHalves, Words::Rounded(value(2 * k), gains[v]),
                                             Words::Rounded(value(2 * k + 1), gains[v])));
    } else {
      return hn::Mul(value(k), hn::Mul(gains[v], Splat(Words::Sign(k))));
    }
  };
  for (int k = 0; k < panel.words; k += 2) {
    each_vector([&](auto v) FCNSEG_INLINE {
      const Vector first = word(k, v);
      const Vector second = word(k + 1, v);
      Store(first, to[2 + k] + v * kLanes);
      Store(second, to[3 + k] + v * kLanes);
      if (k % Words::kPeriod == 0) pairs[v] = Words::MulAdd(first, second, pairs[v]);
    });
  }
  each_vector([&](auto v) FCNSEG_INLINE { Store(Words::Negated(pairs[v]), to[1] + v * kLanes); });
}

void StorePanelOf(Arithmetic arithmetic, const Panel& panel, Rows<const float> values, float* to) {
  WithVectorsOf(panel.width, [&](auto vectors) FCNSEG_INLINE {
    const Rows<float> rows{to, panel.width};
    if (arithmetic.integer) return StoreScaled<IntegerWords, vectors>(panel, values, rows);
    if (arithmetic.paired) return StoreScaled<FloatWords, vectors>(panel, values, rows);
    for (int k = 0, depth = panel.depth; k < depth; ++k) {
      Unrolled<vectors>(
          [&](auto v) FCNSEG_INLINE { Store(Load(values[k] + v * kLanes), rows[k] + v * kLanes); });
    }
  });
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(PanelWidth);
HWY_EXPORT(RowStep);
HWY_EXPORT(StorePanelOf);

PackedLayout::PackedLayout(int depth, int columns, Arithmetic arithmetic)
    : depth_(depth),
      columns_(columns),
      arithmetic_(arithmetic),
      block_depth_(RoundUp(CeilDiv(depth, CeilDiv(depth, kMaxBlockDepth)), 2 * kLineFloats)),
      panel_width_(HWY_DYNAMIC_DISPATCH(PanelWidth)()),
      row_step_(HWY_DYNAMIC_DISPATCH(RowStep)(arithmetic)) {
  const Panel last = At(blocks() - 1, panels() - 1);
  size_ = last.offset + last.size;
}

void StorePanel(const PackedLayout& layout, const Panel& panel, Rows<const float> values,
                float* packed) {
  HWY_DYNAMIC_DISPATCH(StorePanelOf)(layout.arithmetic(), panel, values, packed + panel.offset);
}

void StoreColumns(const PackedLayout& layout, int first, int count, Rows<const float> values,
                  float* packed) {
  for (int column = 0; column < count; column += layout.panel_width()) {
    StorePanel(layout, layout.At(0, (first + column) / layout.panel_width()),
               {values.data + column, values.stride}, packed);
  }
}

}  // namespace fcnseg::kernels
#endif
