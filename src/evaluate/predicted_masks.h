#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel_for.h"
#include "data/example.h"

namespace fcnseg {

// A folder of any tool's masks, each read once.
struct PredictedMasks {
  std::filesystem::path folder;
  // Only the mask's side of each is set; and, if fcnseg wrote it, the fingerprint of its picture.
  std::vector<Example> masks;
  std::optional<LabelTable> model_labels;  // If fcnseg wrote them.
  // What the model knew of their pictures, if every mask says.
  std::optional<TrainingRecord> training;

  // The mask for each example, or null: by its picture if `by_picture` and it is no window, and
  // else by its name.
  [[nodiscard]] std::vector<const Example*> For(std::span<const Example> examples,
                                                bool by_picture) const;
};

// Throws Error if it holds none, one is faulty, or they are from different models.
[[nodiscard]] PredictedMasks ReadPredictedMasks(const std::filesystem::path& folder,
                                                ParallelFor& parallel);

}  // namespace fcnseg
