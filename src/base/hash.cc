#include "base/hash.h"

#include <xxhash.h>

namespace fcnseg {

std::uint64_t Hash(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace fcnseg
