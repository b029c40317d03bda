#include "data/layout/rivalry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "data/layout/file_tree.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// A path, or a pattern for the pile's files alone.
fs::path PatternOf(const Pile& pile) {
  if (pile.tag.empty()) return pile.folder;
  std::string start = pile.files[0].path.filename().string();
  std::string end = start;
  for (const NamedFile& file : pile.files) {
    const std::string name = file.path.filename().string();
    start.erase(std::ranges::mismatch(start, name).in1, start.end());
    while (!name.ends_with(end)) end.erase(0, 1);
  }
  return pile.folder / (pile.files.size() == 1 ? start : start + '*' + end);
}

// One side of the matches competes for the files of the other.
class Contest {
 public:
  Contest(std::vector<Match>& matches, bool among_masks, const fs::path& root)
      : matches_(matches), among_masks_(among_masks), root_(root) {}

  void Settle() {
    std::map<fs::path, std::vector<const Match*>> contenders;
    for (const Match& match : matches_) {
      contenders[Prize(match).files[0].path].push_back(&match);
    }
    std::erase_if(contenders, [](const auto& entry) { return entry.second.size() == 1; });
    for (const auto& [prize, group] : contenders) {
      for (const Match* match : group) totals_[Kind(*match)] += match->pairing.claims();
    }
    for (auto& [prize, group] : contenders) Judge(group);

    // A kind of mask that loses in one split is not the labels of another either.
    std::vector<Match> kept;
    for (Match& match : matches_) {
      const bool lost = losers_.contains(&match) || losing_kinds_.contains(Kind(match));
      if (!lost) kept.push_back(std::move(match));
    }
    matches_ = std::move(kept);
  }

 private:
  [[nodiscard]] const Pile& Rival(const Match& m) const {
    return *(among_masks_ ? m.masks : m.images);
  }
  [[nodiscard]] const Pile& Prize(const Match& m) const {
    return *(among_masks_ ? m.images : m.masks);
  }

  // What sets this rival apart, in whichever split or subfolder it is.
  [[nodiscard]] std::string Kind(const Match& match) const {
    const Pile& rival = Rival(match);
    std::vector<std::string> words = rival.meaning.rest;
    std::erase_if(words,
                  [&](auto& w) { return std::ranges::contains(Prize(match).meaning.rest, w); });
    return fmt::format("{} {} {}", rival.meaning.role_words, words, rival.tag);
  }

  [[nodiscard]] auto Merit(const Match& match) const {
    const FolderMeaning& meaning = Rival(match).meaning;
    return std::tuple(meaning.standing == Standing::kReference,
                      SharedDepth(match.images->folder, match.masks->folder),
                      // Unlabelled test images often reuse the numbers of the training images.
                      match.split() != kTestSplit, totals_.at(Kind(match)), match.pairing.claims(),
                      meaning.standing, meaning.role != Role::kUnnamed);
  }

  void Judge(std::vector<const Match*>& group) {
    std::ranges::stable_sort(group, std::greater(), [&](const Match* m) { return Merit(*m); });
    std::map<std::string, const Match*> owners;
    std::vector<const Match*> tied;
    for (const Match* match : group) {
      const auto file = [&](const Pair& pair) {
        return (among_masks_ ? pair.image : pair.mask).string();
      };
      const Match* owner = nullptr;
      std::size_t taken = 0;
      for (const Pair& pair : match->pairing.pairs) {
        if (const auto found = owners.find(file(pair)); found != owners.end()) {
          owner = found->second;
          ++taken;
        }
      }
      // Folders such as images/cats and images/dogs share a folder of masks without rivalry.
      if (2 * taken <= match->pairing.pairs.size()) {
        for (const Pair& pair : match->pairing.pairs) owners.emplace(file(pair), match);
        continue;
      }
      losers_.insert(match);
      if (among_masks_ && Kind(*match) != Kind(*owner)) losing_kinds_.insert(Kind(*match));
      const fs::path& inner = Rival(*match).folder;
      const bool nested = inner != Rival(*owner).folder && IsWithin(inner, Rival(*owner).folder);
      if (nested || Merit(*match) != Merit(*owner)) continue;
      if (tied.empty()) tied.push_back(owner);
      tied.push_back(match);
    }
    if (tied.empty()) return;
    std::vector<std::string> readings;
    readings.reserve(tied.size());
    for (const Match* match : tied) readings.push_back(Reading(*match, tied));
    throw AmbiguityError(
        root_,
        fmt::format("has {} sets of {} for {}", tied.size(), among_masks_ ? "masks" : "images",
                    Prize(*tied[0]).folder.string()),
        readings);
  }

  [[nodiscard]] std::string Reading(const Match& chosen,
                                    const std::vector<const Match*>& tied) const {
    const auto shown = [&](const Pile* pile) {
      return YAML::Dump(YAML::Node(pile->folder.lexically_proximate(root_).string()));
    };
    const bool simple = std::ranges::all_of(matches_, [&](const Match& match) {
      return &Prize(match) == &Prize(chosen) && match.masks->tag.empty() && match.split().empty();
    });
    if (simple) {
      return fmt::format("images: {}\nmasks: {}", shown(chosen.images), shown(chosen.masks));
    }

    std::set<std::string> other_kinds;
    for (const Match* match : tied) other_kinds.insert(Kind(*match));
    other_kinds.erase(Kind(chosen));
    std::set<fs::path> others;
    for (const Match& match : matches_) {
      const bool rival = &match != &chosen && std::ranges::contains(tied, &match);
      if (rival || other_kinds.contains(Kind(match))) others.insert(PatternOf(Rival(match)));
    }
    return ExcludeLine({others.begin(), others.end()}, root_);
  }

  std::vector<Match>& matches_;
  bool among_masks_;
  const fs::path& root_;
  std::map<std::string, std::size_t> totals_;  // The contested claims of each kind.
  std::set<const Match*> losers_;
  std::set<std::string> losing_kinds_;
};

}  // namespace

std::vector<Match> SettleRivalries(std::vector<Match> matches, const fs::path& root) {
  Contest(matches, true, root).Settle();
  Contest(matches, false, root).Settle();
  return matches;
}

Error AmbiguityError(const fs::path& root, std::string cause,
                     const std::vector<std::string>& readings) {
  std::string remedy =
      "Save one of these as a YAML file, anywhere, and give it in place of the folder:";
  const std::string root_line =
      "root: " + YAML::Dump(YAML::Node(Tidy(fs::absolute(root)).string()));
  for (std::size_t i = 0; i < readings.size(); ++i) {
    remedy += fmt::format("\n\n# Reading {}\n{}\n{}", i + 1, root_line, readings[i]);
  }
  return Error({root, std::move(cause), remedy});
}

std::string FormatClassesYaml(const YAML::Node& classes, const DeclaredLabels& declared) {
  YAML::Node flow = YAML::Clone(classes);
  flow.SetStyle(YAML::EmitterStyle::Flow);
  return declared.layout_yaml + "classes: " + YAML::Dump(flow);
}

std::string ExcludeLine(const std::vector<fs::path>& paths, const fs::path& root) {
  YAML::Emitter list;
  list << YAML::Flow << YAML::BeginSeq;
  for (const fs::path& path : paths) list << "./" + path.lexically_proximate(root).string();
  list << YAML::EndSeq;
  return fmt::format("exclude: {}", list.c_str());
}

}  // namespace fcnseg
