#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace fcnseg {

// XXH3, 64 bits. Model files store these, so the function must never change.
[[nodiscard]] std::uint64_t Hash(std::span<const std::byte> bytes, std::uint64_t seed = 0);

template <typename Range>
[[nodiscard]] std::uint64_t HashOf(const Range& values, std::uint64_t seed = 0) {
  return Hash(std::as_bytes(std::span(values)), seed);
}

}  // namespace fcnseg
