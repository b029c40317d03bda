#pragma once

#include <span>
#include <vector>

#include "data/partition.h"
#include "data/scan.h"
#include "models/architecture.h"
#include "schema/recipe.h"

namespace fcnseg {

// The one that is given, or else a U-Net on the backbone that the starting weights are for.
[[nodiscard]] std::string ChooseModel(const TrainSettings& settings, Observer& observer);

// Throws OptionError if the settings name none of the catalog.
[[nodiscard]] Architecture ChooseArchitecture(const TrainSettings& settings);

// What a run trains on. All ranks must agree on it.
struct Hardware {
  int ranks = 1;
  Device device = Device::kCpu;
  double pixels_per_second = 0;  // Of all ranks: see EstimateSpeed().
};

// About how many pixels of crops one rank trains a U-Net on ResNet-18 with in a second. It is
// judged from the kind of device, never timed, so that the same command makes the same choices.
[[nodiscard]] double EstimateSpeed(Device device, int threads);

// Keeps every setting that is given, and chooses the others to suit the examples' sizes, the budget
// and the hardware. Throws OptionError if the batch cannot be shared out.
[[nodiscard]] Recipe ChooseRecipe(const TrainSettings& settings, std::span<const Example> examples,
                                  const Hardware& hardware = {});

// Likewise the settings that depend on which examples train and which validate.
void FitToPartition(const TrainSettings& settings, const Partition& partition, int classes,
                    Recipe& recipe);

// Each class's weight in the loss, by the setting `class_weights`. Mean IoU counts every class
// alike, so under "auto" rare ones weigh more.
[[nodiscard]] std::vector<float> ChooseClassWeights(std::string_view setting,
                                                    std::span<const std::int64_t> pixels);

}  // namespace fcnseg
