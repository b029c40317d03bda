#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace fcnseg {

// Counts and offsets of array elements.
using Index = std::ptrdiff_t;

// For `count` >= 0 and `step` > 0.
template <typename T>
[[nodiscard]] constexpr T CeilDiv(T count, std::type_identity_t<T> step) {
  return (count + step - 1) / step;
}

template <typename T>
[[nodiscard]] constexpr T RoundUp(T count, std::type_identity_t<T> step) {
  return CeilDiv(count, step) * step;
}

// The upper median of a list that is not empty.
template <typename T>
[[nodiscard]] T Median(std::vector<T> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

class Stopwatch {
 public:
  [[nodiscard]] double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  [[nodiscard]] double Milliseconds() const { return Seconds() * 1e3; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace fcnseg
