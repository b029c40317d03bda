#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "data/labels/mask_summary.h"
#include "fcnseg/error.h"

namespace fcnseg {

// Pixels by class, kIgnoreLabel included, for the classes that have any.
using ClassPixels = std::vector<std::pair<Label, std::int64_t>>;

// From masks to classes, through a label table. Its Errors name no file.
class Labeller {
 public:
  explicit Labeller(const LabelTable& table) : reading_(table.reading), lookup_(table.Lookup()) {}

  // Why the table cannot read such a mask, if it cannot.
  [[nodiscard]] std::optional<Problem> Fault(const MaskSummary& summary) const;

  // For a mask with no fault. Has no value if that takes its pixels, as soft colours do.
  [[nodiscard]] std::optional<ClassPixels> Count(const MaskSummary& summary) const;

  // A value that the table lacks is ignored, since a file may change after it was checked.
  [[nodiscard]] LabelMap Apply(const Mask& mask) const;

 private:
  [[nodiscard]] Label Find(MaskValue value) const;

  MaskReading reading_;
  std::map<MaskValue, Label> lookup_;
};

[[nodiscard]] ClassPixels CountLabels(const LabelMap& labels);

}  // namespace fcnseg
