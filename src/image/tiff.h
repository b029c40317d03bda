#pragma once

#include "base/rect.h"
#include "image/decoded.h"

// All throw Error without a file.
namespace fcnseg {

class TiffFile;

// Reads `window`, or all if that is empty, of the current directory. Signed and 32-bit integers and
// all floats become float.
[[nodiscard]] Decoded DecodeTiff(TiffFile& file, Rect window);

// Whether reading a window costs much less than reading all.
[[nodiscard]] bool ReadsByWindows(TiffFile& file);

}  // namespace fcnseg
