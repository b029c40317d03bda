#pragma once

#include "data/layout/file_tree.h"
#include "data/layout/reading.h"
#include "data/layout/split_lists.h"

namespace fcnseg {

// Reads files such as PaddleSeg's train.txt, in which each line names an image and its mask.
[[nodiscard]] Reading ReadPairLists(const FileTree& tree, const std::vector<SplitList>& lists);

}  // namespace fcnseg
