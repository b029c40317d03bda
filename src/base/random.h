#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <utility>
#include <vector>

#include "base/numeric.h"

namespace fcnseg {

// What a draw is for. Keeps the streams of one seed apart.
enum class Purpose : std::uint8_t {
  kWeights,
  kHoldOut,
  kOrder,
  kAugment,
  kDropout,
  kSynthetic,
  kBootstrap
};

// A stream of numbers that depends only on its seed, purpose and keys (a step, a sample's index),
// never on what was drawn before or on which thread. Unlike <random>'s distributions, it is the
// same in every standard library.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose, std::initializer_list<std::uint64_t> keys = {})
      : state_(seed) {
    state_ = Bits() ^ static_cast<std::uint64_t>(purpose);
    for (const std::uint64_t key : keys) state_ = Bits() ^ key;
    state_ = Bits();
  }

  // SplitMix64 (Steele, Lea and Flood, 2014).
  std::uint64_t Bits() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  // In [low, high).
  double Uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53;
  }

  // In [low, high].
  int Between(int low, int high) { return low + static_cast<int>(Bits() % (high - low + 1)); }

  bool Chance(double probability) { return Uniform() < probability; }

  // Mean 0 and deviation 1, by Box and Muller's method.
  float Normal() {
    const float radius = std::sqrt(-2 * std::log(static_cast<float>(1 - Uniform())));
    return radius * std::cos(static_cast<float>(Uniform(0, 2 * std::numbers::pi)));
  }

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (Index i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[Bits() % (i + 1)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace fcnseg
