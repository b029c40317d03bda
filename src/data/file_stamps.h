#pragma once

#include "data/example.h"

// Detects files that change after the scan.
namespace fcnseg {

// Take them before the files are read.
[[nodiscard]] FileStamps ReadFileStamps(const Pair& pair);

// Throws Error if a file of the example was removed, or its content changed, since the scan. It
// costs one stat() for each file while the stamps match.
void CheckUnchanged(const Example& example);

// Returns `read()`. Checks before it, so that a removed or half-written file is reported as
// changed, and after it, for a write during the read.
template <typename Read>
[[nodiscard]] auto ReadUnchanged(const Example& example, const Read& read) {
  CheckUnchanged(example);
  auto result = read();
  CheckUnchanged(example);
  return result;
}

}  // namespace fcnseg
