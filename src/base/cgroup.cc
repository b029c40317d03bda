#include "base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "base/numeric.h"
#include "base/text.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// The lines of a file. ReadText would not do: files in /proc and /sys have no true size.
std::vector<std::string> ReadLines(const fs::path& file) {
  std::vector<std::string> lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

struct Mount {
  std::string controller;  // Empty for v2.
  fs::path group;          // The group that appears at `directory`.
  fs::path directory;
};

// mountinfo writes a space, a tab, a newline and a backslash in octal, as "\040".
std::string UnescapeMountPath(std::string_view escaped) {
  std::string path;
  for (std::size_t i = 0; i < escaped.size(); ++i) {
    if (escaped[i] == '\\' && i + 3 < escaped.size()) {
      path += static_cast<char>(64 * (escaped[i + 1] - '0') + 8 * (escaped[i + 2] - '0') +
                                (escaped[i + 3] - '0'));
      i += 3;
    } else {
      path += escaped[i];
    }
  }
  return path;
}

// The conventional mounts come first, since some sandboxes leave them out of mountinfo.
std::vector<Mount> ListMounts(const fs::path& root) {
  std::vector<Mount> mounts = {{"", "/", "/sys/fs/cgroup"},
                               {"memory", "/", "/sys/fs/cgroup/memory"},
                               {"cpu", "/", "/sys/fs/cgroup/cpu"}};
  // ID PARENT DEVICE GROUP DIRECTORY OPTIONS [TAG...] - TYPE SOURCE SUPER_OPTIONS
  for (const std::string& line : ReadLines(root / "proc/self/mountinfo")) {
    if (!line.contains(" - cgroup")) continue;
    const std::vector<std::string_view> fields = Split(line, " ");
    if (fields.size() < 5) continue;
    const Mount mount{"", UnescapeMountPath(fields[3]), UnescapeMountPath(fields[4])};
    std::erase_if(mounts, [&](const Mount& other) { return other.directory == mount.directory; });
    if (line.contains(" - cgroup2 ")) mounts.push_back(mount);
    for (const std::string_view option : Split(fields.back(), ",")) {
      if (option != "memory" && option != "cpu") continue;
      mounts.push_back({std::string(option), mount.group, mount.directory});
    }
  }
  return mounts;
}

// `memberships` are lines of /proc/self/cgroup: "ID:CONTROLLERS:GROUP".
fs::path FindOwnGroup(const std::vector<std::string>& memberships, std::string_view controller) {
  for (const std::string_view line : memberships) {
    const std::size_t start = line.find(':') + 1;
    const std::size_t end = line.find(':', start);
    if (end == std::string_view::npos) continue;
    const std::vector<std::string_view> controllers = Split(line.substr(start, end - start), ",");
    if (controller.empty() ? controllers.empty() : std::ranges::contains(controllers, controller)) {
      return line.substr(end + 1);
    }
  }
  return "/";
}

// No limit is "max" in v2, which fails to read as a number, and -1 or a huge number in v1.
void ApplyLimits(const fs::path& directory, CgroupLimits& limits) {
  const auto limit_memory = [&](std::int64_t bytes) {
    if (bytes > 0) limits.memory_bytes = std::min(limits.memory_bytes, bytes);
  };
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (std::int64_t bytes = 0; std::ifstream(directory / name) >> bytes) limit_memory(bytes);
  }
  // In v1, this includes the ancestors that a container cannot see.
  constexpr std::string_view kInheritedLimit = "hierarchical_memory_limit ";
  for (const std::string_view line : ReadLines(directory / "memory.stat")) {
    if (!line.starts_with(kInheritedLimit)) continue;
    limit_memory(ParseNumber<std::int64_t>(line.substr(kInheritedLimit.size())).value_or(0));
  }
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(directory / "cpu.max") >> quota >> period)) {
    std::ifstream(directory / "cpu.cfs_quota_us") >> quota;
    std::ifstream(directory / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) {
    limits.core_count = std::min(limits.core_count, CeilDiv(quota, period));
  }
}

}  // namespace

CgroupLimits ReadCgroupLimits(const fs::path& root) {
  const std::vector<std::string> memberships = ReadLines(root / "proc/self/cgroup");
  std::set<fs::path> directories;
  for (const Mount& mount : ListMounts(root)) {
    fs::path directory = root / mount.directory.relative_path();
    directories.insert(directory);
    for (const fs::path& name :
         FindOwnGroup(memberships, mount.controller).lexically_relative(mount.group)) {
      if (name == "." || name == "..") break;
      directories.insert(directory /= name);
    }
  }
  CgroupLimits limits;
  for (const fs::path& directory : directories) ApplyLimits(directory, limits);
  return limits;
}

}  // namespace fcnseg
