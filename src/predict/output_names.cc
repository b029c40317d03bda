#include "predict/output_names.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace fcnseg {

std::vector<std::string> OutputNames(std::span<const std::filesystem::path> images) {
  std::map<std::string, int> stems;
  for (const auto& image : images) ++stems[image.stem().string()];
  const auto is_unique = [&](const std::string& stem) { return stems[stem] == 1; };

  std::set<std::string> taken;
  std::map<std::string, int> copies;
  std::vector<std::string> names;
  for (const auto& image : images) {
    std::string name = image.stem().string();
    if (!is_unique(name)) {
      const std::string file_name = image.filename().string();
      do {
        const int copy = ++copies[file_name];
        name = copy == 1 ? file_name : fmt::format("{}-{}", file_name, copy);
      } while (is_unique(name) || !taken.insert(name).second);
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace fcnseg
