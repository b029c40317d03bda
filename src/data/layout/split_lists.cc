#include "data/layout/split_lists.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/mapped_file.h"
#include "base/text.h"
#include "data/layout/file_index.h"
#include "data/layout/names.h"
#include "data/text_lines.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

bool HasWord(const fs::path& file, std::string_view word) {
  return Lowercase(file.filename().string()).contains(word);
}

std::optional<SplitList> AsSplitList(const fs::path& file) {
  // PASCAL VOC keeps lists for its other tasks beside those for segmentation.
  const fs::path folder = file.parent_path();
  const bool other_task =
      HasWord(folder.parent_path(), "imagesets") && !HasWord(folder, "segmentation");
  if (other_task) return std::nullopt;

  std::string name;
  for (const std::string& word : Words(file.stem().string())) {
    const bool filler = word == "list" || word == "set" || word == "split" || word == "files" ||
                        word == "ids" || word == "names" || word == "context";
    if (!filler) name += word;
  }
  if (name == "trainval" || name == "trainaug" || name == "aug") {
    return SplitList{.file = file, .split = std::string(kTrainSplit), .remainder = true};
  }
  name = CanonicalSplit(name);
  if (name != kTrainSplit && name != kValSplit && name != kTestSplit) return std::nullopt;
  return SplitList{.file = file, .split = name};
}

// The folder whose pairs a list speaks of: its own, or the one above ImageSets/ or splits/.
fs::path ScopeOf(const fs::path& list, const FileTree& tree,
                 const std::set<fs::path>& above_images) {
  fs::path folder = list.parent_path();
  while (folder != tree.root && !above_images.contains(folder)) folder = folder.parent_path();
  return folder;
}

// A line may hold more than the name, as in "Abyssinian_1 1 1 1" or a row of a table.
std::optional<Index> FindLine(const FileIndex& index, const std::string& line,
                              const fs::path& near) {
  if (const auto found = index.FindAnywhere(line, near)) return found;
  std::vector<std::string> cells = Cells(line, "\t,;|");
  // A number may be that of a row or a class, so it counts only first in a row that names no file.
  const auto is_file = [](const std::string& cell) { return HasImageExtension(cell); };
  if (std::ranges::any_of(cells, is_file)) std::erase_if(cells, std::not_fn(is_file));
  if (!cells.empty()) {
    cells.erase(std::remove_if(cells.begin() + 1, cells.end(), IsDigits), cells.end());
  }
  std::ranges::stable_partition(cells, std::not_fn(IsDigits));
  for (const std::string& cell : cells) {
    if (const auto found = index.FindAnywhere(cell, near)) return found;
    const std::vector<std::string> words = Cells(cell, " ");
    if (words.size() < 2) continue;
    if (const auto found = index.FindAnywhere(words[0], near)) return found;
  }
  return std::nullopt;
}

// The places of the pairs that a list names.
std::set<Index> Members(const SplitList& list, const FileIndex& index,
                        std::vector<Problem>& missing) {
  std::set<Index> members;
  std::vector<std::string> unknown;
  for (const std::string& name : list.names) {
    if (const auto found = FindLine(index, name, list.file.parent_path())) {
      members.insert(*found);
      continue;
    }
    const bool heading = members.empty() && &name != &list.names.back() &&
                         std::ranges::none_of(Words(name.substr(0, name.find(' '))), IsDigits);
    if (!heading) unknown.push_back(name);
  }
  if (!unknown.empty()) {
    missing.push_back({list.file,
                       fmt::format("split {} lists names that match no one pair: {}", list.split,
                                   Listed(unknown)),
                       "List one image's stem on each line, or add the missing files."});
  }
  return members;
}

std::vector<Pair> ApplyFoundLists(std::vector<Pair> pairs, std::vector<SplitList> lists,
                                  Findings& findings) {
  // Pascal Context has lists of its own among those of PASCAL VOC.
  const bool context = HasWord(pairs[0].mask.parent_path(), "context");
  const auto foreign = [&](const SplitList& list) {
    return HasWord(list.file, "context") != context;
  };
  if (!std::ranges::all_of(lists, foreign)) std::erase_if(lists, foreign);
  for (SplitList& list : lists) list.names = ReadNames(list.file);

  // What no list names is for training if there is no list for that, as are VOC's extra masks.
  const bool has_train = std::ranges::contains(lists, kTrainSplit, &SplitList::split);
  const bool has_extra =
      std::ranges::any_of(lists, [](auto& list) { return HasWord(list.file, "aug"); });
  SplitList rest{.file = lists[0].file, .split = std::string(kTrainSplit), .remainder = true};
  for (const Pair& pair : pairs) {
    const bool extra = !has_extra && HasWord(pair.mask.parent_path(), "classaug");
    if (!has_train || extra) rest.names.push_back(pair.image.string());
  }
  lists.push_back(std::move(rest));

  // VOC's test list names images whose masks were never published, so gaps only warn.
  Findings found;
  std::vector<Pair> selected = SelectListed(pairs, lists, found.warnings, found);
  if (selected.empty()) return pairs;
  findings.Add(std::move(found));
  return selected;
}

// As in train-volume.tif and test-volume.tif.
void SplitByFileNames(std::vector<Pair>& pairs) {
  std::vector<std::string> splits;
  for (const Pair& pair : pairs) {
    splits.push_back(ReadFolderName(pair.image.stem()).split);
    if (splits.back().empty()) return;
  }
  if (!std::ranges::contains(splits, kTrainSplit)) return;
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].split = splits[i];
}

}  // namespace

std::vector<SplitList> FindSplitLists(const FileTree& tree) {
  std::vector<SplitList> lists;
  for (const fs::path& file : tree.WithExtension({".txt", ".list", ".lst", ".csv", ".tsv"})) {
    auto list = AsSplitList(file);
    // A larger table holds more than names, such as run lengths.
    if (list && fs::is_regular_file(file) && fs::file_size(file) <= kMaxTextBytes) {
      lists.push_back(std::move(*list));
    }
  }
  std::set<fs::path> has_train;
  for (const SplitList& list : lists) {
    if (list.split == kTrainSplit && !list.remainder) has_train.insert(list.file.parent_path());
  }
  std::erase_if(lists, [&](const SplitList& list) {
    return list.remainder && !HasWord(list.file, "aug") &&
           has_train.contains(list.file.parent_path());
  });
  std::ranges::stable_sort(lists, {}, &SplitList::remainder);
  return lists;
}

std::vector<std::string> ReadNames(const fs::path& file) {
  std::vector<std::string> names;
  for (Line& line : ReadLines(file)) names.push_back(std::move(line.text));
  return names;
}

std::vector<Pair> SelectListed(const std::vector<Pair>& pairs, const std::vector<SplitList>& lists,
                               std::vector<Problem>& missing, Findings& findings) {
  std::vector<fs::path> images;
  images.reserve(pairs.size());
  for (const Pair& pair : pairs) images.push_back(pair.image);
  const FileIndex index(images);

  std::vector<std::set<std::string>> splits(pairs.size());
  for (const SplitList& list : lists) {
    for (const Index member : Members(list, index, missing)) {
      if (!list.remainder || splits[member].empty()) splits[member].insert(list.split);
    }
  }
  std::vector<Pair> selected;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const std::string& split : splits[i]) selected.emplace_back(pairs[i]).split = split;
    if (!splits[i].empty()) continue;
    findings.warnings.push_back(
        {pairs[i].image, "is in no split's list and is left out", "List it to use it."});
  }
  return selected;
}

std::vector<Pair> InferSplits(std::vector<Pair> pairs, const FileTree& tree, Findings& findings) {
  if (pairs.empty() || std::ranges::any_of(pairs, [](auto& pair) { return !pair.split.empty(); })) {
    return pairs;
  }
  std::set<fs::path> above_images = {tree.root};
  for (const Pair& pair : pairs) {
    fs::path folder = pair.image.parent_path();
    while (above_images.insert(folder).second) folder = folder.parent_path();
  }
  std::map<fs::path, std::vector<SplitList>> scopes;
  for (SplitList& list : FindSplitLists(tree)) {
    scopes[ScopeOf(list.file, tree, above_images)].push_back(std::move(list));
  }
  if (scopes.empty()) {
    SplitByFileNames(pairs);
    return pairs;
  }

  std::vector<Pair> result;
  std::map<fs::path, std::vector<Pair>> members;
  for (Pair& pair : pairs) {
    fs::path folder = pair.image.parent_path();
    while (!scopes.contains(folder) && folder != tree.root && folder.has_relative_path()) {
      folder = folder.parent_path();
    }
    (scopes.contains(folder) ? members[folder] : result).push_back(std::move(pair));
  }
  for (auto& [folder, its_pairs] : members) {
    std::ranges::move(ApplyFoundLists(std::move(its_pairs), scopes[folder], findings),
                      std::back_inserter(result));
  }
  return result;
}

}  // namespace fcnseg
