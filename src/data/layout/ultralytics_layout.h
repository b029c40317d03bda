#pragma once

#include "data/annotations/ultralytics_yaml.h"
#include "data/layout/reading.h"

namespace fcnseg {

// Pairs the files under each images/ with those at the same path under the YAML's `masks_dir`.
[[nodiscard]] Reading PairUltralyticsMasks(const FileTree& tree, const UltralyticsYaml& yaml);

// Keeps the pairs that the YAML's splits list. A directory that serves as both train and val is
// only for training, so that some is held out.
void ApplyUltralyticsSplits(const UltralyticsYaml& yaml, Reading& reading);

}  // namespace fcnseg
