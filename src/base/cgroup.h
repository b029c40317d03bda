#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>

namespace fcnseg {

struct CgroupLimits {
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

  std::int64_t memory_bytes = kUnlimited;
  std::int64_t core_count = kUnlimited;  // The CPU quota, rounded up.
};

// The lowest limits of this process's control groups, v1 or v2, and of their ancestors. `root`
// holds proc/ and sys/.
[[nodiscard]] CgroupLimits ReadCgroupLimits(const std::filesystem::path& root = "/");

}  // namespace fcnseg
