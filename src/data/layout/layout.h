#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/parallel_for.h"
#include "data/dataset_yaml.h"
#include "data/labels/label_hints.h"
#include "data/pair.h"

namespace fcnseg {

struct DataLayout {
  std::string summary;  // The format, and the folders or files that were used.
  std::vector<Pair> pairs;
  LabelHints hints;
};

// Finds the pairs and their splits. What the description leaves open is read from the names of
// folders and files. Throws Error if there are none, or two readings are as good.
[[nodiscard]] DataLayout FindLayout(const Description& description, ParallelFor& parallel,
                                    Findings& findings);

}  // namespace fcnseg
