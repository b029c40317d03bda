#pragma once

#include <hwy/targets.h>

#include "base/thread_pool.h"
#include "kernels/convolution.h"
#include "support.h"

namespace fcnseg::kernels {

// Runs each test on every instruction set that this CPU has.
class Kernels : public ::testing::TestWithParam<std::int64_t> {
 protected:
  Kernels() {
    hwy::SetSupportedTargetsForTest(GetParam());
    hwy::GetChosenTarget().Update(GetParam());
  }
  ~Kernels() override { hwy::SetSupportedTargetsForTest(0); }

  Random random{0, Purpose::kSynthetic};
  ThreadPool pool{3};
  SerialFor serial;
};

inline Size OutputSize(const ConvShape& s, Size input) {
  const auto side = [&](int in) {
    // Transposed layers get the most output padding that they can have.
    if (s.transposed) return in * s.stride - 2 * s.padding + s.kernel - 1;
    const int span = in + 2 * s.padding - s.dilation * (s.kernel - 1) - 1;
    return span < 0 ? 0 : span / s.stride + 1;
  };
  return {side(input.width), side(input.height)};
}

// The input position that tap k brings to output position x, or -1.
inline int SourceOf(const ConvShape& s, int x, int k, int length) {
  int source = x * s.stride - s.padding + k * s.dilation;
  if (s.transposed)
    source = (x + s.padding - k) % s.stride == 0 ? (x + s.padding - k) / s.stride : -1;
  return source < length ? source : -1;
}

inline void Convolve(const ConvMethod& method, const Filter& filter, const ConvCall& call,
                     ParallelFor& parallel) {
  const auto convolution = MakeConvolution(method, filter);
  // Packing must not count on fresh memory.
  const FloatBuffer packed(convolution->PackedFloats());
  std::fill_n(packed.data(), convolution->PackedFloats(), NAN);
  convolution->Pack(packed.data(), parallel);
  FloatBuffer scratch;
  convolution->Run(call, packed.data(), scratch, parallel);
}

}  // namespace fcnseg::kernels
