#include "schema/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/text.h"

namespace fcnseg {
namespace {

constexpr std::size_t kLongestWord = 64;

// What other toolkits call our keys.
constexpr auto kSynonyms =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"learning_rate", "lr"},
                                                                  {"iterations", "iters"},
                                                                  {"steps", "iters"},
                                                                  {"transforms", "augment"},
                                                                  {"pretrained", "weights"},
                                                                  {"labels", "masks"}});

}  // namespace

int EditDistance(std::string_view a, std::string_view b) {
  const std::string from = Lowercase(a.substr(0, kLongestWord));
  const std::string to = Lowercase(b.substr(0, kLongestWord));
  std::vector edits(from.size() + 1, std::vector<int>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        edits[i][j] = static_cast<int>(i + j);
        continue;
      }
      edits[i][j] = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                              edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

std::optional<std::string> Nearest(std::string_view word, std::span<const std::string> known) {
  const std::string lower = Lowercase(word);
  const auto nearest = std::ranges::min_element(
      known, {}, [&](const std::string& each) { return EditDistance(word, each); });
  if (nearest == known.end()) return std::nullopt;
  if (3 * EditDistance(word, *nearest) <= std::max<int>(std::ssize(word), 3)) return *nearest;
  for (const auto& [theirs, ours] : kSynonyms) {
    if (EditDistance(lower, theirs) <= 1 && std::ranges::contains(known, ours)) {
      return std::string(ours);
    }
  }
  // As "batch_size" holds "batch", and "weight_decay" holds "decay".
  std::optional<std::string> best;
  for (const std::string& each : known) {
    const std::string other = Lowercase(each);
    const bool holds = lower.contains(other) || other.contains(lower);
    if (holds && (!best || EditDistance(word, each) < EditDistance(word, *best))) best = each;
  }
  return best;
}

std::string Suggestion(std::string_view word, std::span<const std::string> known) {
  const auto nearest = Nearest(word, known);
  return nearest ? fmt::format("Did you mean '{}'? ", *nearest) : "";
}

}  // namespace fcnseg
