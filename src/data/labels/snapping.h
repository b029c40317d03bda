#pragma once

#include <map>

#include "image/mask.h"
#include "schema/label_table.h"

namespace fcnseg {

// Gives each pixel the label of the nearest colour. A blend of two areas' colours goes to one of
// those two, even where it is more like a third colour.
[[nodiscard]] LabelMap SnapToColours(const Mask& mask, const std::map<MaskValue, Label>& lookup);

}  // namespace fcnseg
