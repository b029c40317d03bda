#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/labels/legend.h"
#include "data/layout/file_tree.h"
#include "schema/label_table.h"

namespace fcnseg {

// The YAML file of a YOLO data set.
struct UltralyticsYaml {
  std::filesystem::path root;
  Legend legend;
  // Folders of images, or lists of them. Paths that lead nowhere, as after a move, are left out.
  std::map<std::string, std::vector<std::filesystem::path>> splits;
  std::string task;                         // "segment", "pose", "obb", ..., or empty if unstated.
  std::filesystem::path masks_directory;    // Empty unless the file says that labels are masks.
  std::optional<LabelTable> mapped_labels;  // If it has a label_mapping.
};

// Has no value unless the file has the key 'names'. Throws Error.
[[nodiscard]] std::optional<UltralyticsYaml> ReadUltralyticsYaml(const std::filesystem::path& file);

// The shallowest one in the tree.
[[nodiscard]] std::optional<UltralyticsYaml> FindUltralyticsYaml(const FileTree& tree);

}  // namespace fcnseg
