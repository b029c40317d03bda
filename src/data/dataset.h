#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "data/scan.h"

namespace fcnseg {

// A data set of which every pair has been read once.
struct Dataset {
  std::filesystem::path source;
  std::string layout;
  std::vector<Example> examples;
  LabelTable labels;
  PixelFormat format;  // That all its images can take.
  PixelCounts pixels;  // Over all splits.
  Findings findings;
};

// `data` is a folder, or a YAML file that describes one. If `only` names classes, the others are
// background. Throws Error if no pairs can be found; every other fault is in `findings`.
[[nodiscard]] Dataset OpenDataset(const std::filesystem::path& data, ParallelFor& parallel,
                                  Observer& observer, std::span<const std::string> only = {},
                                  Fingerprints fingerprints = Fingerprints::kAll);

}  // namespace fcnseg
