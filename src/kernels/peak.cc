#include "kernels/peak.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// Gives the operations that it did.
double MultiplyAndAdd(float gain) {
  constexpr int kChains = 12;  // More than any CPU has in flight.
  constexpr int kSteps = 1'000'000;
  Vector sums[kChains];
  Unrolled<kChains>([&](auto i) FCNSEG_INLINE { sums[i] = Splat(i); });
  for (int step = 0; step < kSteps; ++step) {
    Unrolled<kChains>([&](auto i) FCNSEG_INLINE {
      sums[i] = Pinned(hn::MulAdd(sums[i], Splat(gain), Splat(1)));
    });
  }
  Unrolled<kChains>([&](auto i) FCNSEG_INLINE {
    float sum = hn::GetLane(sums[i]);
    hwy::PreventElision(sum);
  });
  return 2.0 * kSteps * kChains * kLanes;
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(MultiplyAndAdd);

double MeasurePeak(ParallelFor& parallel) {
  const double operations = HWY_DYNAMIC_DISPATCH(MultiplyAndAdd)(0.5F) * parallel.workers();
  double best = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const Stopwatch watch;
    parallel(parallel.workers(),
             [](Index /*piece*/, int /*worker*/) { HWY_DYNAMIC_DISPATCH(MultiplyAndAdd)(0.5F); });
    best = std::max(best, operations / watch.Seconds() / 1e9);
  }
  return best;
}

}  // namespace fcnseg::kernels
#endif
