#pragma once

#include <optional>
#include <string>

#include "fcnseg/types.h"
#include "geo/georeference.h"

namespace fcnseg {

// For two rasters of one `size`: how the mask lies, if a corner or the center of it is over half a
// pixel from the image's. Has no value if they are aligned, or if either is not on a map.
[[nodiscard]] std::optional<std::string> FindMisalignment(const Georeference& image,
                                                          const Georeference& mask, Size size);

}  // namespace fcnseg
