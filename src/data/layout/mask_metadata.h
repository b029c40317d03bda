#pragma once

#include <optional>
#include <span>

#include "data/dataset_yaml.h"
#include "data/layout/file_tree.h"
#include "data/pair.h"

// JSON files with which other tools describe their mask files.
namespace fcnseg {

// The classes that nnU-Net's dataset.json or Supervisely's obj_class_to_machine_color.json gives
// the masks of `pairs`. Throws Error.
[[nodiscard]] std::optional<LabelTable> ReadMaskMetadata(const FileTree& tree,
                                                         std::span<const Pair> pairs,
                                                         const Description& description);

// Throws Error if an nnU-Net data set has several channel files for a case.
void RejectChannelFiles(const FileTree& tree);

}  // namespace fcnseg
