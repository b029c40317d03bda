#pragma once

#include "image/decoded.h"

namespace fcnseg {

// Decodes a PNG file of 8-bit samples that is not interlaced, faster than libpng does. `rows` gives
// the size and the channels. Returns false if the file is damaged or has other chunks after its
// pixels.
[[nodiscard]] bool InflatePngRows(Bytes file, Image& rows);

}  // namespace fcnseg
