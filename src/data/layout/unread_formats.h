#pragma once

#include "data/layout/file_tree.h"
#include "data/layout/reading.h"

// Recognizes formats that are not read, to name them and the nearest export that is.
namespace fcnseg {

// For a tree in which no pairs were found: throws Error if files of such a format explain that.
void RejectUnreadFormats(const FileTree& tree);

// Reports such files among those of `reading`. One that would complete a pair is an error, and so
// are masks that hold the segment ids of a COCO panoptic file.
void ReportUnreadFiles(const FileTree& tree, Reading& reading);

}  // namespace fcnseg
