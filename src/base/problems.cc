#include "base/problems.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace fcnseg {

std::vector<Problem> Abridged(std::span<const Problem> problems, std::size_t most) {
  std::map<std::string_view, std::vector<const Problem*>> alike;
  for (const Problem& problem : problems) alike[problem.remedy].push_back(&problem);
  std::vector<Problem> shown;
  for (const Problem& problem : problems) {
    const std::vector<const Problem*>& group = alike[problem.remedy];
    if (group[0] != &problem) continue;
    const std::size_t count = std::min(most, group.size());
    for (std::size_t i = 0; i < count; ++i) shown.push_back({group[i]->file, group[i]->cause});
    if (count < group.size()) {
      shown.back().cause += fmt::format("; {} more like it", group.size() - count);
    }
    shown.back().remedy = problem.remedy;
  }
  return shown;
}

}  // namespace fcnseg
