// What the two sides of a product agree on, for each Arithmetic. Highway includes this once for
// each target, hence the toggled guard.
#if defined(FCNSEG_KERNELS_SCALING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FCNSEG_KERNELS_SCALING_INL_H
#undef FCNSEG_KERNELS_SCALING_INL_H
#else
#define FCNSEG_KERNELS_SCALING_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/packed_layout.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {

// Rows of sums, a row or two of weights and the inputs fill the registers.
inline constexpr int kPanelVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr int TileRows(bool integer, bool paired) {
  if (paired) return HWY_REGISTERS >= 32 ? 5 : 4;
  return integer && HWY_REGISTERS < 32 ? 5 : 6;  // Products need registers before they are summed.
}

// Calls body(constant) with the number of vectors across a panel of that width.
HWY_INLINE void WithVectorsOf(int width, const auto& body) {
  WithConstant<kPanelVectors, std::min(kLineFloats / kLanes, kPanelVectors)>(width / kLanes, body);
}

// Words are kept in vectors of floats, whatever they hold.
struct FloatWords {
  static constexpr bool kInteger = false;
  // The first two of this many words are paired, which keeps adders and multipliers about equally
  // busy.
  static constexpr int kPeriod = 4;
  // Inputs are mostly positive, so the products of their pairs would swamp the sums, and round
  // them. Every other pair has one word negated, on both sides.
  static constexpr float Sign(int word) { return word % (2 * kPeriod) == 0 ? -1 : 1; }

  static HWY_INLINE Vector Add(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector MulAdd(Vector a, Vector b, Vector sum) { return hn::MulAdd(a, b, sum); }
  static HWY_INLINE Vector AddSums(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector Negated(Vector sum) { return hn::Neg(sum); }
  static HWY_INLINE Vector ToFloat(Vector sum) { return sum; }

  // What to divide values by, given the sum of their squares. Inputs are added to weights, so
  // both must be of one size.
  static HWY_INLINE Vector Factor(Vector squares, Vector /*most*/) {
    return hn::Sqrt(hn::Add(squares, Splat(1e-30F)));
  }
};

struct IntegerWords {
  static constexpr bool kInteger = true;
  // All are paired, since every vector unit adds integers. Sums wrap round, and end exact.
  static constexpr int kPeriod = 2;

  static constexpr hn::Repartition<std::int16_t, hn::ScalableTag<float>> kHalves{};
  static constexpr hn::RebindToSigned<hn::ScalableTag<float>> kSums{};
  static HWY_INLINE auto Halves(Vector words) { return hn::BitCast(kHalves, words); }
  static HWY_INLINE auto Sums(Vector words) { return hn::BitCast(kSums, words); }
  static HWY_INLINE Vector Words(auto values) { return hn::BitCast(kFloats, values); }

  static HWY_INLINE Vector Add(Vector a, Vector b) { return Words(hn::Add(Halves(a), Halves(b))); }
  static HWY_INLINE Vector MulAdd(Vector a, Vector b, Vector sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    auto unused = hn::Zero(kSums);
    return Words(hn::ReorderWidenMulAccumulate(kSums, Halves(a), Halves(b), Sums(sum), unused));
#else
    return AddSums(sum, Words(hn::WidenMulPairwiseAdd(kSums, Halves(a), Halves(b))));
#endif
  }
  static HWY_INLINE Vector AddSums(Vector a, Vector b) { return Words(hn::Add(Sums(a), Sums(b))); }
  static HWY_INLINE Vector Negated(Vector sum) {
    return Words(hn::Sub(hn::Zero(kSums), Sums(sum)));
  }
  static HWY_INLINE Vector ToFloat(Vector sum) { return hn::ConvertTo(kFloats, Sums(sum)); }

  // The low half of each word is `values` times `gain`, rounded: adding 1.5 * 2^23 moves it there.
  static HWY_INLINE auto Rounded(Vector values, Vector gain) {
    return Halves(hn::MulAdd(values, gain, Splat(12'582'912)));
  }

  // Rounding lengthens a vector of kMaxBlockDepth values by 11.4 at most, and 46,340 squared is
  // under 2^31. An input plus a weight fits 16 bits.
  static constexpr float kMaxLength = 46'300;
  static constexpr float kMaxValue = 16'383;
  // Adding the least factor, unlike taking a maximum, passes a NaN on.
  static HWY_INLINE Vector Factor(Vector squares, Vector most) {
    const Vector by_length = hn::MulAdd(hn::Sqrt(squares), Splat(1 / kMaxLength), Splat(1e-20F));
    const Vector by_value = hn::Mul(most, Splat(1 / kMaxValue));
    return hn::IfThenElse(hn::Gt(by_value, by_length), by_value, by_length);
  }
};

}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
