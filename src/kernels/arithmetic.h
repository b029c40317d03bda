#pragma once

#include <compare>

#include "fcnseg/compute.h"

namespace fcnseg::kernels {

// How a matrix product is computed. Every CPU can run all four ways.
struct Arithmetic {
  // In 16-bit integers. Each row of the input and column of the weights is scaled by itself, block
  // by block of depth, so far that by Cauchy and Schwarz no sum can leave 32 bits.
  bool integer = false;
  // By Winograd's inner product (1968): a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, where
  // the last two terms are summed once for each row and column. It trades a multiplication for two
  // additions, which pays where the adders would otherwise idle beside the multipliers.
  bool paired = false;

  auto operator<=>(const Arithmetic&) const = default;
};

// The fastest way on this CPU, for weights of depth x columns.
[[nodiscard]] Arithmetic ChooseArithmetic(Precision precision, int depth, int columns);

// Plain multiply-adds in the time that one weight takes to come from main memory.
[[nodiscard]] double FetchCost(Arithmetic arithmetic);

// Whether a core's second-level cache has a megabyte, as all with AVX-512 have, or may have half.
[[nodiscard]] bool HasLargeCache();

// Multiply-adds in the time that plain floats take for one.
[[nodiscard]] double SpeedOf(Arithmetic arithmetic);

}  // namespace fcnseg::kernels
