#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/parallel_for.h"
#include "data/annotations/ultralytics_yaml.h"
#include "data/labels/legend.h"
#include "data/layout/file_index.h"
#include "data/layout/file_tree.h"
#include "data/layout/reading.h"

// The reader of each annotation format.
namespace fcnseg {

inline constexpr const char* kBoxRemedy =
    "The pixels of such a box are ignored. Outline the object to use them.";

struct AnnotationSources {
  const FileTree& image_tree;
  const FileTree& file_tree;  // Where the annotation files are.
  const std::vector<std::filesystem::path>& images;
  const FileIndex& index;  // Of `images`.
  const std::optional<Legend>& legend;
  ParallelFor& parallel;

  // The split that the folders above an image or annotation file name.
  [[nodiscard]] std::string SplitOf(const std::filesystem::path& file) const;
};

// How many of the pairs have a shape of some class.
[[nodiscard]] Index CountOutlined(const Reading& reading);

// Each takes the files of its format.
[[nodiscard]] Reading ReadLabelMe(const std::vector<std::filesystem::path>& files,
                                  const AnnotationSources& sources);
[[nodiscard]] Reading ReadCoco(const std::vector<std::filesystem::path>& files,
                               const AnnotationSources& sources);
[[nodiscard]] Reading ReadYolo(const AnnotationSources& sources,
                               const std::optional<UltralyticsYaml>& yaml);

}  // namespace fcnseg
