#pragma once

#include <cstdint>

#include "fcnseg/types.h"

namespace fcnseg {

// The cores in this process's affinity mask, within its container's quota.
[[nodiscard]] int AvailableCores();

// `requested`, or AvailableCores() for 0. Throws OptionError outside [0, kMaxThreads].
[[nodiscard]] int ResolveThreads(int requested);

// Of the machine, or of its container if that has less.
[[nodiscard]] std::int64_t MemoryLimitBytes();

// Throws Error if `floats` values, needed to work at `size`, would take most of the memory of the
// machine or its container. Linux would grant them, and then kill the process without a word.
void RequireMemoryFor(std::int64_t floats, Size size);

// The most that this process has held at once.
[[nodiscard]] std::int64_t PeakMemoryBytes();

}  // namespace fcnseg
