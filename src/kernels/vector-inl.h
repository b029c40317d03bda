// Short names for the vector operations that the kernels share. Highway includes this once for
// each target, hence the toggled guard.
#if defined(FCNSEG_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FCNSEG_KERNELS_VECTOR_INL_H
#undef FCNSEG_KERNELS_VECTOR_INL_H
#else
#define FCNSEG_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <type_traits>
#include <utility>

// For lambdas that hold vectors in registers.
#undef FCNSEG_INLINE
#define FCNSEG_INLINE __attribute__((always_inline)) HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));
using Vector = hn::Vec<hn::ScalableTag<float>>;

HWY_INLINE Vector Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector Relu(Vector values) { return hn::Max(values, hn::Zero(kFloats)); }

// These touch no more than `count` floats.
HWY_INLINE Vector Load(const float* from, int count = kLanes) {
  return HWY_LIKELY(count >= kLanes) ? hn::LoadU(kFloats, from) : hn::LoadN(kFloats, from, count);
}
HWY_INLINE void Store(Vector values, float* to, int count = kLanes) {
  if (HWY_LIKELY(count >= kLanes)) {
    hn::StoreU(values, kFloats, to);
  } else {
    hn::StoreN(values, kFloats, to, count);
  }
}

// Stops GCC from reordering the updates of a sum, and from copying it to and fro in a loop.
template <typename V>
HWY_INLINE V Pinned(V sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  auto raw = sum.raw;
  asm volatile("" : "+v"(raw));
  return V{raw};
#else
  return sum;
#endif
}

// Into the second-level cache. Any address is safe.
HWY_INLINE void Prefetch(const void* address) {
  __builtin_prefetch(address, 0, 2);
  asm volatile("");  // Or GCC vectorises a loop of these into nothing.
}

// Calls body(0) to body(kCount - 1) with compile-time indices, so that arrays of vectors stay in
// registers and constant tables fold away.
template <int kCount, int kIndex = 0, typename Body>
HWY_INLINE void Unrolled(const Body& body) {
  if constexpr (kIndex < kCount) {
    body(std::integral_constant<int, kIndex>());
    Unrolled<kCount, kIndex + 1>(body);
  }
}

// Calls body(constant) with the least multiple of kStep that reaches `count`, or with kMost.
template <int kMost, int kStep = 1, typename Body>
HWY_INLINE void WithConstant(std::ptrdiff_t count, const Body& body) {
  if constexpr (kMost > kStep) {
    if (count <= kMost - kStep) return WithConstant<kMost - kStep, kStep>(count, body);
  }
  body(std::integral_constant<int, kMost>());
}

// Calls body(first, count) for each vector of `length` floats. Only the last call pays for a mask.
HWY_INLINE void ForEachVector(int length, const auto& body) {
  int first = 0;
  for (; first + kLanes <= length; first += kLanes) body(first, kLanes);
  if (first < length) body(first, length - first);
}

}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
