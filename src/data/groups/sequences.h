#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/parallel_for.h"
#include "data/example.h"

namespace fcnseg {

// Frames of a video or slices of a volume, in order.
struct Sequence {
  // The indices of each frame's examples: several where an export has augmented copies.
  std::vector<std::vector<int>> frames;
  int radius = 1;  // Frames up to this far apart are neighbors.
};

// The pages of each stack, and each series of numbered files in which consecutive images are more
// similar than distant ones, or much more so than `baseline`, which MeasureBaseline gives.
[[nodiscard]] std::vector<Sequence> FindSequences(std::span<const Example> examples, float baseline,
                                                  ParallelFor& parallel);

// The file name before ".rf.", which Roboflow's augmented copies of an image share. Otherwise
// empty.
[[nodiscard]] std::string GetRoboflowSource(const std::filesystem::path& image);

}  // namespace fcnseg
