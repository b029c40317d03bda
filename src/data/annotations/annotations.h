#pragma once

#include <optional>

#include "base/parallel_for.h"
#include "data/annotations/ultralytics_yaml.h"
#include "data/labels/legend.h"
#include "data/layout/file_tree.h"
#include "data/layout/reading.h"

namespace fcnseg {

// Reads the LabelMe, COCO or YOLO files in `files`. Of several formats, it takes the one that
// annotates the most images. `legend` may name and order the classes.
[[nodiscard]] Reading ReadAnnotations(const FileTree& images, const FileTree& files,
                                      const std::optional<Legend>& legend,
                                      const std::optional<UltralyticsYaml>& yaml,
                                      ParallelFor& parallel);

// For a data set whose mask files are read: warns of each LabelMe, COCO or YOLO file in `tree`.
void ReportUnusedAnnotations(const FileTree& tree, Findings& findings);

// The image inside a LabelMe file.
[[nodiscard]] Decoded DecodeEmbeddedImage(const std::filesystem::path& file);

}  // namespace fcnseg
