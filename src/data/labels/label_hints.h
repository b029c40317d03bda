#pragma once

#include <algorithm>
#include <optional>

#include "data/labels/legend.h"
#include "schema/class_names.h"
#include "schema/known_datasets.h"

namespace fcnseg {

// What a data set says about its own classes, apart from a dataset.yaml.
struct LabelHints {
  std::optional<LabelTable> drawn;  // Of annotation files, and exact.
  std::optional<Legend> legend;
  std::optional<KnownDataset> known;
  bool stated = false;  // A config names that data set; otherwise only its files' names suggest it.
  // From a tool's metadata that gives each mask value its class, such as nnU-Net's dataset.json.
  std::optional<LabelTable> metadata;

  // Bare names with no background among them start at 0 or at 1, as the highest value tells.
  [[nodiscard]] bool NeedAllMasks() const {
    return legend && !legend->entries[0].number && !legend->entries[0].colour &&
           std::ranges::none_of(legend->entries, NamesBackground, &Legend::Entry::name);
  }
};

}  // namespace fcnseg
