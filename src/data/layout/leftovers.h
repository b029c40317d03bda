#pragma once

#include "data/layout/file_tree.h"
#include "data/layout/reading.h"

namespace fcnseg {

// Warns of each image file that the reading does not use, or of its folder if it uses none there.
void ReportLeftovers(const FileTree& tree, Reading& reading);

}  // namespace fcnseg
