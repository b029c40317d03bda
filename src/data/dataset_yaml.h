#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/annotations/ultralytics_yaml.h"
#include "data/layout/file_tree.h"
#include "schema/known_datasets.h"
#include "schema/label_table.h"

namespace fcnseg {

inline constexpr const char* kValueRemedy =
    "A mask value is a number from 0 to 65535, or a colour: [128, 64, 128] or \"#804080\" in "
    "quotes.";

// Mask values as a user wrote them.
struct DeclaredValues {
  std::vector<MaskValue> values;
  // [128, 64, 128] is three values for grey masks, but this one colour for colour masks.
  std::optional<Rgb> as_colour;
  std::vector<std::string> names;  // Of the data set's own classes, which stand for their values.

  [[nodiscard]] bool empty() const { return values.empty() && names.empty(); }
};

struct DeclaredClass {
  std::string name;
  DeclaredValues values;  // Empty for all classes or for none.
};

struct DeclaredLabels {
  std::filesystem::path file;  // Where they were declared, if anywhere.
  std::vector<DeclaredClass> classes;
  DeclaredValues ignore;
  // To print a description with other labels: the root, and the file's keys that are not labels.
  std::filesystem::path root;
  std::string layout_yaml;

  [[nodiscard]] bool has_values() const { return !classes.empty() && !classes[0].values.empty(); }
};

struct FolderPair {
  std::filesystem::path images;
  std::filesystem::path masks;  // Or annotation files.
};

// A split is either folders of its own or a list of stems.
struct DeclaredSplit {
  std::optional<FolderPair> folders;
  std::vector<std::string> stems;
};

// A data set's folder, and what a YAML file says about it. Paths are ready to open.
struct Description {
  std::filesystem::path root;
  DeclaredLabels labels;
  std::optional<FolderPair> folders;
  std::map<std::string, DeclaredSplit> splits;
  Exclusions exclusions;
  std::optional<UltralyticsYaml> ultralytics;  // If that is what the YAML file is.
  // What a PaddleSeg config may say: the data set's name, or its splits' lists of pairs.
  std::optional<KnownDataset> known;
  std::map<std::string, std::filesystem::path> pair_lists;
};

// `data` is a YAML file, or a folder that may hold a dataset.yaml. Throws Error.
[[nodiscard]] Description Describe(const std::filesystem::path& data);

}  // namespace fcnseg
