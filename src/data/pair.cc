#include "data/pair.h"

#include <algorithm>

#include "base/text.h"

namespace fcnseg {

void Findings::Add(Findings other) {
  std::ranges::move(other.errors, std::back_inserter(errors));
  std::ranges::move(other.warnings, std::back_inserter(warnings));
}

void Findings::ThrowErrors(const std::filesystem::path& data) const {
  if (errors.empty()) return;
  if (errors.size() == 1) throw Error(errors[0]);
  constexpr std::size_t kMostShown = 20;
  std::string list;
  for (std::size_t i = 0; i < std::min(errors.size(), kMostShown); ++i) {
    list += '\n' + errors[i].Message() + '\n';
  }
  list.pop_back();
  if (errors.size() > kMostShown) list += "\n\n`fcnseg check` lists them all.";
  throw Error({data, "has " + Counted(std::ssize(errors), "fault"), list});
}

}  // namespace fcnseg
