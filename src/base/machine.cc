#include "base/machine.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "base/cgroup.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

const CgroupLimits& GetCgroupLimits() {
  static const CgroupLimits kLimits = ReadCgroupLimits();
  return kLimits;
}

}  // namespace

int AvailableCores() {
  cpu_set_t mask;
  std::int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                           ? CPU_COUNT(&mask)
                           : std::int64_t{std::thread::hardware_concurrency()};
  cores = std::min(cores, GetCgroupLimits().core_count);
  return static_cast<int>(std::clamp<std::int64_t>(cores, 1, kMaxThreads));
}

int ResolveThreads(int requested) {
  if (requested < 0 || requested > kMaxThreads) {
    throw OptionError({
        .cause = fmt::format("cannot use {} threads", requested),
        .remedy = fmt::format("Give 1 to {}, or 0 for one on each core.", kMaxThreads),
    });
  }
  return requested == 0 ? AvailableCores() : requested;
}

std::int64_t MemoryLimitBytes() {
  static const std::int64_t kLimit = std::min<std::int64_t>(
      sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), GetCgroupLimits().memory_bytes);
  return kLimit;
}

void RequireMemoryFor(std::int64_t floats, Size size) {
  const auto limit = static_cast<double>(MemoryLimitBytes());
  const double bytes = static_cast<double>(floats) * sizeof(float);
  if (bytes <= 0.8 * limit) return;
  throw Error({
      .cause = fmt::format("working at {} needs {:.1f} GB of memory, and there is {:.1f} GB in all",
                           ToString(size), bytes / 1e9, limit / 1e9),
      .remedy = "Work at a smaller size: see --size.",
  });
}

std::int64_t PeakMemoryBytes() {
  // getrusage would include the peak of the process that started this one.
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace fcnseg
