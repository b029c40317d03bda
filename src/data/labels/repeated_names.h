#pragma once

#include <set>
#include <string>

namespace fcnseg {

// NameKey ignores it, so RequireUnambiguousLabels still finds the two names to be duplicates.
inline constexpr char kRepeatedNameSuffix = '_';

// Shapes refer to classes by name, which would merge two categories of one name. Returns `name`
// with suffixes until it is not among `used_names`, and adds it to them.
[[nodiscard]] inline std::string MakeUniqueName(std::string name,
                                                std::set<std::string>& used_names) {
  while (!used_names.insert(name).second) name += kRepeatedNameSuffix;
  return name;
}

}  // namespace fcnseg
