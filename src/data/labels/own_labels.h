#pragma once

#include <optional>

#include "data/labels/label_hints.h"
#include "data/labels/mask_survey.h"
#include "fcnseg/observer.h"

namespace fcnseg {

// The classes that the data names for itself, if it has a list that fits its masks. With
// `ignores_zero`, bare names may start at 1. Throws Error.
[[nodiscard]] std::optional<LabelTable> OwnLabels(const LabelHints& hints, const MaskSurvey& survey,
                                                  bool ignores_zero, Observer& observer);

// Ignores 255 and 65535, unless they are classes or would draw the soft edges of others.
[[nodiscard]] LabelTable WithDefaultVoid(LabelTable table);

// If a table of two classes finds only one of them and no-data in the masks, the no-data is the
// other class, as rasterizers leave it around shapes. Values in `ignored` stay void.
[[nodiscard]] LabelTable AssignNoDataToBackground(LabelTable table, const MaskSurvey& survey,
                                                  std::span<const MaskValue> ignored,
                                                  Observer& observer);

// Takes the values from their classes, and drops a class that has no others.
void Ignore(std::span<const MaskValue> values, LabelTable& table);

// The masks' own colours, if they give each class a clearly different one, and else PASCAL VOC's.
void ChooseColours(const MaskSurvey& survey, LabelTable& table);

// Throws Error, naming `file`, if a value has two meanings.
void RequireDistinctValues(const LabelTable& table, const std::filesystem::path& file);

}  // namespace fcnseg
