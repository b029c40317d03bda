#pragma once

#include <array>

namespace fcnseg::kernels {

inline constexpr int kNoPair = -1;

// The constants of Winograd's algorithms on kSide inputs, by Toom and Cook's construction.
// Polynomials are evaluated at 0, at pairs of points +a and -a, and at infinity; positions come in
// that order.
template <int kSide>
struct WinogradPoints {
  static constexpr int kPairs = kSide / 2 - 1;

  // Points near 1 round least, and these are exact in binary.
  static constexpr double Point(int pair) {
    if (kSide == 4) return 1;
    if (kSide == 6) return std::array{0.625, 1.5}[pair];
    return std::array{1.0, 2.0, 0.5}[pair];
  }

  static constexpr double Power(int pair, int exponent) {
    return exponent == 0 ? 1 : Point(pair) * Power(pair, exponent - 1);
  }

  // The coefficient of x^(2 * degree) in the product of (x^2 - a^2) over the pairs but `skipped`.
  static constexpr double Coefficient(int degree, int skipped) {
    std::array<double, kPairs + 1> product{1};
    for (int pair = 0; pair < kPairs; ++pair) {
      if (pair == skipped) continue;
      for (int i = kPairs; i >= 0; --i) {
        product[i] = (i > 0 ? product[i - 1] : 0) - Power(pair, 2) * product[i];
      }
    }
    return product[degree];
  }

  // Lagrange's denominator at either point of a pair: the product of its distances to the others.
  static constexpr double Denominator(int pair) {
    double product = 2 * Power(pair, 2);
    for (int other = 0; other < kPairs; ++other) {
      if (other != pair) product *= Power(pair, 2) - Power(other, 2);
    }
    return product;
  }

  // What position 0, and either point of a pair, weigh a polynomial's coefficients with. A filter's
  // values are divided by Lagrange's denominators, and a map's are not.
  static constexpr double AtZero(bool filter) { return filter ? 1 / Coefficient(0, kNoPair) : 1; }
  static constexpr double AtPair(bool filter, int pair, int exponent) {
    return Power(pair, exponent) / (filter ? Denominator(pair) : 1);
  }

  // The share of a kernel's tap in the weight at a position.
  static constexpr double TapShare(int position, int tap, int kernel) {
    if (position == 0) return tap == 0 ? AtZero(true) : 0;
    if (position == kSide - 1) return tap == kernel - 1 ? 1 : 0;
    return AtPair(true, (position - 1) / 2, tap) * (position % 2 == 0 && tap % 2 == 1 ? -1 : 1);
  }
};

}  // namespace fcnseg::kernels
