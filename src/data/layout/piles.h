#pragma once

#include <deque>

#include "data/layout/file_tree.h"
#include "data/layout/pairing.h"

namespace fcnseg {

// Image files, sorted into images and masks.
struct Piles {
  std::deque<Pile> images;
  std::deque<Pile> masks;
};

// By the names of folders and files. With `own_name_only`, folders above have no say in a role.
[[nodiscard]] Piles SortByNames(const FileTree& tree, bool own_name_only);

// For names that say nothing: looks into one file of each folder and extension.
[[nodiscard]] Piles SortByContent(const FileTree& tree);

// For two folders that the user named, which may be the same one.
[[nodiscard]] Piles SortAsGiven(const FileTree& images, const FileTree& masks);

}  // namespace fcnseg
