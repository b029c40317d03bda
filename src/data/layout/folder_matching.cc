#include "data/layout/folder_matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_set>

#include "base/text.h"
#include "data/layout/class_masks.h"
#include "data/layout/rivalry.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;
using Candidates = std::vector<const Pile*>;

class Matcher {
 public:
  explicit Matcher(const Piles& piles) {
    for (const Pile& pile : piles.images) {
      namesakes_[pile.meaning.rest].push_back(&pile);
      neighbours_[pile.folder.parent_path()].push_back(&pile);
      by_own_name_[pile.folder.filename()].push_back(&pile);
      inside_[pile.folder].push_back(&pile);
      if (piles.masks.empty()) continue;
      for (const auto& [key, places] : pile.by_key) holders_[key].push_back(&pile);
    }
  }

  // Tries the likeliest piles first, which also keeps thousands of like folders from all meeting.
  std::vector<Match> For(const Pile& masks) {
    const auto near = {&inside_[masks.folder], &namesakes_[masks.meaning.rest],
                       &by_own_name_[masks.folder.filename()],
                       &neighbours_[masks.folder.parent_path()]};
    for (const Candidates* candidates : near) {
      std::vector<Match> matches = Try(PairByName, *candidates, masks);
      std::size_t claims = 0;
      for (const Match& match : matches) claims += match.pairing.claims();
      if (2 * claims > masks.files.size()) return matches;
    }
    if (auto found = Try(PairByName, Holders(masks), masks); !found.empty()) return found;
    if (auto found = Objects(masks); !found.empty()) return found;
    for (const Candidates* candidates : near) {
      if (auto found = Try(PairByNumber, *candidates, masks); !found.empty()) return found;
    }
    return {};
  }

  // For masks that For() cannot match: these layouts need class names, or declared classes.
  std::vector<Match> MatchGroups(const Pile& masks) {
    const fs::path parent = masks.folder.parent_path();
    for (const Candidates* near : {&inside_[parent], &neighbours_[parent]}) {
      if (near->size() != 1 || near->front()->files.size() != 1) continue;
      const NamedFile& image = near->front()->files[0];
      if (image.key.empty() || image.stem == parent.filename()) {
        return MatchDirectory(*near->front(), image, masks);
      }
    }
    const std::string key = ReadFileName(masks.folder.string() + ".png").Key();
    if (const Candidates owners = FilterBySplit(holders_[key], masks);
        !key.empty() && owners.size() == 1) {
      return MatchDirectory(*owners[0], owners[0]->files[owners[0]->by_key.at(key)[0]], masks);
    }
    std::vector<Match> matches = Try(PairByPrefix, inside_[masks.folder], masks);
    if (matches.empty()) matches = Try(PairByPrefix, neighbours_[parent], masks);
    if (matches.empty()) matches = Try(PairByPrefix, Holders(masks, true), masks);
    for (Match& match : matches) match.kind = MatchKind::kStemPrefix;
    return matches;
  }

 private:
  static Candidates FilterBySplit(Candidates candidates, const Pile& masks) {
    std::erase_if(candidates, [&](const Pile* images) {
      const std::string& split = images->meaning.split;
      return !split.empty() && !masks.meaning.split.empty() && split != masks.meaning.split;
    });
    return candidates;
  }

  static std::vector<Match> Try(FilePairing (*pair)(const Pile&, const Pile&),
                                const Candidates& candidates, const Pile& masks) {
    std::vector<Match> matches;
    for (const Pile* images : FilterBySplit(candidates, masks)) {
      Match match{images, &masks, pair(*images, masks)};
      if (match.pairing.claims() > 0) matches.push_back(std::move(match));
    }
    return matches;
  }

  // The piles that have an image for any of the masks.
  Candidates Holders(const Pile& masks, bool by_prefix = false) {
    Candidates all;
    std::unordered_set<const Pile*> seen;
    for (const NamedFile& file : masks.files) {
      for (const std::string& key :
           by_prefix ? ListPrefixKeys(file.meaning) : std::vector{file.key}) {
        std::ranges::copy_if(holders_[key], std::back_inserter(all),
                             [&](const Pile* pile) { return seen.insert(pile).second; });
      }
    }
    return all;
  }

  // A folder for each image, in which images/ holds it and masks/ a file for each object.
  std::vector<Match> Objects(const Pile& masks) {
    const fs::path parent = masks.folder.parent_path();
    const Candidates& near = neighbours_[parent];
    if (near.size() != 1 || near[0]->files.size() != 1) return {};
    const NamedFile& image = near[0]->files[0];
    if (image.stem != parent.filename()) return {};
    return MatchDirectory(*near[0], image, masks);
  }

  static std::vector<Match> MatchDirectory(const Pile& images, const NamedFile& image,
                                           const Pile& masks) {
    Pair pair{.image = image.path, .mask = masks.files[0].path};
    for (const NamedFile& file : std::span(masks.files).subspan(1)) {
      pair.more_masks.push_back(file.path);
    }
    return {{&images, &masks, {.pairs = {pair}}, MatchKind::kImageDirectory}};
  }

  std::map<std::vector<std::string>, Candidates> namesakes_;
  std::map<fs::path, Candidates> neighbours_;
  std::map<fs::path, Candidates> by_own_name_;
  std::map<fs::path, Candidates> inside_;
  std::unordered_map<std::string, Candidates> holders_;
};

// a_mask_1.png and a_mask_2.png hold further objects of a_mask.png.
void AddFurtherObjects(Match& match) {
  if (match.kind != MatchKind::kStem || match.pairing.pairs.size() == match.masks->files.size())
    return;
  std::map<std::string, Pair*> by_stem;
  for (Pair& pair : match.pairing.pairs) by_stem[pair.mask.stem().string()] = &pair;
  for (const NamedFile& file : match.masks->files) {
    const std::size_t cut = file.stem.rfind('_');
    if (cut == std::string::npos || !IsDigits(file.stem.substr(cut + 1))) continue;
    const std::string first = file.stem.substr(0, cut);
    if (first.ends_with("_mask") && by_stem.contains(first) && !by_stem.contains(file.stem)) {
      by_stem[first]->more_masks.push_back(file.path);
    }
  }
}

// The extra masks of PASCAL VOC, which serve the images that its own masks do not.
bool IsSupplement(const Match& match) {
  return Lowercase(match.masks->folder.filename().string()).starts_with("segmentationclassaug");
}

// Beside folders of images and of masks, one that holds both is mostly augmented copies or samples.
void DropMixedFolders(std::vector<Match>& matches) {
  constexpr std::size_t kFarMore = 10;
  const auto is_mixed = [](const Match& match) {
    return match.images->folder == match.masks->folder;
  };
  std::map<std::pair<std::string, bool>, std::size_t> claims;
  for (const Match& match : matches) {
    claims[{match.split(), is_mixed(match)}] += match.pairing.claims();
  }
  std::erase_if(matches, [&](const Match& match) {
    return is_mixed(match) &&
           claims[{match.split(), true}] <= kFarMore * claims[{match.split(), false}];
  });
}

std::string DescribeMatch(const Match& match, const fs::path& root) {
  const std::string images = match.images->folder.lexically_proximate(root).string();
  const std::string masks = match.masks->folder.lexically_proximate(root).string();
  return images == masks ? images : fmt::format("{} + {}", images, masks);
}

// Gives each class of the masks the number that dataset.yaml declares for its name, if any.
std::vector<DrawnClass> ListDeclaredValues(std::span<const Pair> pairs,
                                           const DeclaredLabels& declared) {
  std::map<std::string, std::string> names;  // By NameKey.
  for (const Pair& pair : pairs) {
    for (const MaskClass& mask : pair.mask_classes) names.emplace(NameKey(mask.name), mask.name);
  }
  std::vector<DrawnClass> classes;
  for (const auto& [name, values] : declared.classes) {
    const auto found = names.find(NameKey(name));
    if (found == names.end() || values.values.empty()) continue;
    classes.push_back({found->second, values.values[0].number()});
  }
  return classes;
}

// Has no pairs unless each mask file marks one class.
Reading ReadClassMasks(std::span<const Match> matches, const Description& description) {
  Reading reading{.format = "one mask file for each class"};
  for (Match& match : SettleRivalries(MergeClassMasks(matches, description), description.root)) {
    reading.findings.Add({.errors = std::move(match.pairing.ambiguities)});
    for (Pair& pair : match.pairing.pairs) {
      reading.pairs.emplace_back(std::move(pair)).split = match.split();
    }
  }
  if (!reading.applies()) return {};
  reading.drawn_classes = ListDeclaredValues(reading.pairs, description.labels);
  for (const Match& match : matches)
    reading.parts.push_back(DescribeMatch(match, description.root));
  return reading;
}

}  // namespace

Reading MatchPiles(const Piles& piles, const Description& description) {
  const fs::path& root = description.root;
  Matcher matcher(piles);
  std::vector<Match> matches;
  std::vector<Match> supplements;
  std::vector<Match> groups;
  for (const Pile& masks : piles.masks) {
    std::vector<Match> found = matcher.For(masks);
    if (found.empty()) groups.append_range(matcher.MatchGroups(masks));
    for (Match& match : found) {
      (IsSupplement(match) ? supplements : matches).push_back(std::move(match));
    }
  }
  const std::size_t match_count = matches.size();
  matches.append_range(std::views::as_rvalue(groups));
  if (Reading classes = ReadClassMasks(matches, description); classes.applies()) return classes;
  // Declared classes say that an image's several masks are objects to unite.
  if (match_count > 0 || description.labels.classes.empty()) matches.resize(match_count);

  matches = SettleRivalries(std::move(matches), root);
  DropMixedFolders(matches);
  std::set<const Pile*> relabelled;
  for (const Match& match : matches) {
    if (match.masks->meaning.standing == Standing::kReference) relabelled.insert(match.images);
  }
  std::erase_if(supplements, [&](const Match& match) { return relabelled.contains(match.images); });
  std::ranges::move(supplements, std::back_inserter(matches));

  Reading reading{.format = "mask files"};
  std::unordered_set<std::string> paired;
  for (Match& match : matches) {
    AddFurtherObjects(match);
    reading.parts.push_back(DescribeMatch(match, root));
    reading.findings.Add({.errors = std::move(match.pairing.ambiguities)});
    for (Pair& pair : match.pairing.pairs) {
      if (!paired.insert(pair.image.string()).second && IsSupplement(match)) continue;
      pair.split = match.split();
      reading.pairs.push_back(std::move(pair));
    }
  }
  return reading;
}

}  // namespace fcnseg
