#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/layout/names.h"
#include "data/pair.h"

namespace fcnseg {

struct NamedFile {
  explicit NamedFile(std::filesystem::path file);

  std::filesystem::path path;
  std::string stem;
  FileMeaning meaning;
  std::string key;
};

// Files of one folder that are all images, or all masks of one kind.
struct Pile {
  Pile(std::filesystem::path where, FolderMeaning says, std::vector<NamedFile> members);

  std::filesystem::path folder;
  FolderMeaning meaning;
  std::vector<NamedFile> files;
  std::unordered_map<std::string, std::vector<int>> by_key;
  // Set where the folder holds several kinds of mask: what this kind's names have in common.
  std::string tag;
};

struct FilePairing {
  std::vector<Pair> pairs;
  std::vector<Problem> ambiguities;  // Such as a.jpg and a.png for one mask.

  [[nodiscard]] std::size_t claims() const { return pairs.size() + ambiguities.size(); }
};

// Pairs files that have one stem, or else one key. Takes time by the smaller pile.
[[nodiscard]] FilePairing PairByName(const Pile& images, const Pile& masks);

// For names such as 21_training.tif and 21_expert.gif: pairs by what is left of them without the
// words that a whole pile starts or ends with, if that gives every mask an image.
[[nodiscard]] FilePairing PairByNumber(const Pile& images, const Pile& masks);

// For names such as a_leaf.png and a_stone.png: gives each mask to the image whose key is the
// longest proper prefix of its words. An image's further masks go to Pair::more_masks.
[[nodiscard]] FilePairing PairByPrefix(const Pile& images, const Pile& masks);

// The keys of the proper prefixes of a name's words, the longest first.
[[nodiscard]] std::vector<std::string> ListPrefixKeys(FileMeaning meaning);

}  // namespace fcnseg
