// Scales the input's rows for an Arithmetic that is not plain. Highway includes this once for each
// target, hence the toggled guard.
#if defined(FCNSEG_KERNELS_ROW_SCALING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FCNSEG_KERNELS_ROW_SCALING_INL_H
#undef FCNSEG_KERNELS_ROW_SCALING_INL_H
#else
#define FCNSEG_KERNELS_ROW_SCALING_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/packed_layout.h"
#include "kernels/scaling-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {

// What a row was divided by, and its summed pairs, negated. They lie just before its words.
inline constexpr int kRowFactor = -2;
inline constexpr int kRowPairs = -1;

// Lane i of the result combines all the lanes of vectors[i]. Folding them together takes a
// third of the steps that each would take alone.
template <int kCount>
HWY_INLINE Vector AcrossLanes(const Vector (&vectors)[kCount], const auto& combine) {
  const auto fold = [&](Vector low, Vector high) FCNSEG_INLINE {
    return combine(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
  };
  Vector level[kCount];
  Unrolled<kCount>([&](auto i) FCNSEG_INLINE { level[i] = vectors[i]; });
  Unrolled<hwy::CeilLog2(kLanes)>([&](auto step) FCNSEG_INLINE {
    constexpr int kLeft = CeilDiv(kCount, 1 << step);
    Unrolled<CeilDiv(kLeft, 2)>([&](auto i) FCNSEG_INLINE {
      level[i] = fold(level[2 * i], level[std::min(2 * i + 1, kLeft - 1)]);
    });
  });
  return level[0];
}

// Scales `depth` values of kRows rows, which must be no more than a vector has lanes. The rows
// from `upcoming` on are fetched meanwhile.
template <typename Words, bool kPaired, int kRows>
HWY_NOINLINE void ScaleRows(Rows<const float> in, int depth, Rows<float> out,
                            Rows<const float> upcoming) {
  const auto each_row = [](const auto& body) FCNSEG_INLINE { Unrolled<kRows>(body); };
  Vector squares[kRows];
  Vector most[kRows];
  Vector pairs[kRows];
  each_row([&](auto r) FCNSEG_INLINE { squares[r] = most[r] = pairs[r] = hn::Zero(kFloats); });
  ForEachVector(depth, [&](int k, int count) FCNSEG_INLINE {
    each_row([&](auto r) FCNSEG_INLINE {
      const Vector values = Load(in[r] + k, count);
      squares[r] = hn::MulAdd(values, values, squares[r]);
      if (Words::kInteger) most[r] = hn::Max(most[r], hn::Abs(values));
    });
  });
  const Vector factor = Words::Factor(
      AcrossLanes(squares, [](Vector a, Vector b) FCNSEG_INLINE { return hn::Add(a, b); }),
      AcrossLanes(most, [](Vector a, Vector b) FCNSEG_INLINE { return hn::Max(a, b); }));
  HWY_ALIGN float factors[kLanes];
  HWY_ALIGN float gains[kLanes];
  Store(factor, factors);
  Store(hn::Div(Splat(1), factor), gains);

  static constexpr auto kSigns = [] {
    std::array<float, kLineFloats> signs{};
    for (int k = 0; k < kLineFloats; ++k) signs[k] = FloatWords::Sign(k);
    return signs;
  }();
  constexpr int kPerWord = Words::kInteger ? 2 : 1;
  constexpr int kStep = kPerWord * kLanes;
  const auto scale = [&](int k, int count) FCNSEG_INLINE {
    const Vector signs = Load(&kSigns[k / kPerWord % kLineFloats]);
    each_row([&](auto r) FCNSEG_INLINE {
      const auto values = [&](int part) FCNSEG_INLINE {
        if (part * kLanes % kLineFloats == 0) Prefetch(upcoming[r] + k + part * kLanes);
        return Load(in[r] + k + part * kLanes, std::max(count - part * kLanes, 0));
      };
      const Vector gain = Splat(gains[r]);
      Vector words;
      if constexpr (Words::kInteger) {
        words = Words::Words(hn::ConcatEven(Words::kHalves, Words::Rounded(values(1), gain),
                                            Words::Rounded(values(0), gain)));
      } else {
        words = hn::Mul(hn::Mul(values(0), gain), signs);
      }
      Store(words, out[r] + k / kPerWord);
      if (kPaired) pairs[r] = Words::MulAdd(words, hn::Reverse2(kFloats, words), pairs[r]);
    });
  };
  int k = 0;
  for (; k + kStep <= depth; k += kStep) scale(k, kStep);
  for (; k < RoundUp(depth, PackedLayout::kDepthStep); k += kStep) scale(k, depth - k);

  // Only the first word of each period starts a pair.
  const hn::RebindToSigned<hn::ScalableTag<float>> numbers;
  const auto starts = hn::RebindMask(
      kFloats, hn::Eq(hn::And(hn::Iota(numbers, 0), hn::Set(numbers, Words::kPeriod - 1)),
                      hn::Zero(numbers)));
  each_row([&](auto r) FCNSEG_INLINE { pairs[r] = hn::IfThenElseZero(starts, pairs[r]); });
  HWY_ALIGN float sums[kLanes];
  const auto add = [](Vector a, Vector b) FCNSEG_INLINE { return Words::AddSums(a, b); };
  Store(Words::Negated(AcrossLanes(pairs, add)), sums);
  each_row([&](auto r) FCNSEG_INLINE {
    out[r][kRowFactor] = factors[r];
    out[r][kRowPairs] = sums[r];
  });
}

}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
