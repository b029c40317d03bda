#pragma once

#include "interop/checkpoint.h"

namespace fcnseg {

[[nodiscard]] bool StartsAsCaffemodel(Bytes bytes);

// A layer's blobs become "<layer>.weight" and "<layer>.bias". Old files give every blob four axes,
// the first of which may be 1. Throws std::invalid_argument.
[[nodiscard]] Checkpoint ParseCaffemodel(const SharedBytes& file);

}  // namespace fcnseg
