#include "kernels/arithmetic.h"

#include <hwy/targets.h>

namespace fcnseg::kernels {
namespace {

// What the CPU's vector units are good at.
struct Units {
  double integer_speed = 1;
  bool spare_adders = false;
  double fetch_cost = 12;
  bool large_cache = false;
};

Units FindUnits() {
#if HWY_ARCH_X86
  const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  // Zen has two adders beside its two multipliers. Intel's share their ports, and with only 16
  // registers the pairs leave too few for the sums.
  const bool amd = __builtin_cpu_is("amd");
  if ((targets & HWY_AVX3_DL) != 0) return {2, amd, 28, true};
  // Without VNNI a sum takes a second instruction, for which AVX-512 has no free port.
  if ((targets & HWY_AVX3) != 0) return {1, false, 28, true};
  return {1.5};
#else
  return {};
#endif
}

const Units& ThisCpu() {
  static const Units kUnits = FindUnits();
  return kUnits;
}

}  // namespace

Arithmetic ChooseArithmetic(Precision precision, int depth, int columns) {
  // Both first scale the rows, which a small product does not repay.
  const bool integer =
      precision == Precision::kFast && ThisCpu().integer_speed > 1 && depth >= 32 && columns >= 32;
  return {integer, ThisCpu().spare_adders && depth >= 64 && columns >= 64};
}

double FetchCost(Arithmetic arithmetic) {
  return ThisCpu().fetch_cost / (arithmetic.integer ? 2 : 1);
}

bool HasLargeCache() { return ThisCpu().large_cache; }

double SpeedOf(Arithmetic arithmetic) {
  return (arithmetic.integer ? ThisCpu().integer_speed : 1) * (arithmetic.paired ? 1.3 : 1);
}

}  // namespace fcnseg::kernels
