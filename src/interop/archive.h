#pragma once

#include "modelfile/stored_tensor.h"

namespace fcnseg {

[[nodiscard]] bool StartsAsGzip(Bytes bytes);

// The one checkpoint in a .tar.gz file, as PaddleSeg publishes them. Nothing is written to disk.
// Throws a std::exception that names the fault.
[[nodiscard]] SharedBytes UnpackCheckpoint(Bytes archive);

}  // namespace fcnseg
