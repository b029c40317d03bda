#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/layout/file_tree.h"
#include "data/pair.h"

namespace fcnseg {

// A file, or a key of a YAML file, that names the members of a split.
struct SplitList {
  std::filesystem::path file;
  std::string split;
  std::vector<std::string> names;  // Empty until it is read.
  // Like trainval.txt, it may hold the validation images too. Such lists come last.
  bool remainder = false;
};

// Files such as train.txt and val_list.txt, not yet read.
[[nodiscard]] std::vector<SplitList> FindSplitLists(const FileTree& tree);

[[nodiscard]] std::vector<std::string> ReadNames(const std::filesystem::path& file);

// The pairs that the lists name, each in its list's split. Names with no pair go to `missing`.
[[nodiscard]] std::vector<Pair> SelectListed(const std::vector<Pair>& pairs,
                                             const std::vector<SplitList>& lists,
                                             std::vector<Problem>& missing, Findings& findings);

// Gives pairs that have no split the one that a list near them, or else their names, say.
[[nodiscard]] std::vector<Pair> InferSplits(std::vector<Pair> pairs, const FileTree& tree,
                                            Findings& findings);

}  // namespace fcnseg
