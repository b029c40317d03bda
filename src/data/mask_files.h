#pragma once

#include "data/annotations/spans.h"
#include "data/pair.h"
#include "image/mask.h"

namespace fcnseg {

// The pixels that a mask of one class marks, numbered row by row.
struct Foreground {
  Spans spans;
  Index area = 0;
  bool binary = true;  // The mask has one nonzero value, apart from noise and soft edges.
};

[[nodiscard]] Foreground FindForeground(const Mask& mask);

// Reads the mask files of `pair` and merges them into one mask. Masks of objects are united. Where
// masks of classes overlap, the smaller is on top, and `findings` gets a count. Throws Error.
[[nodiscard]] Mask ReadMasks(const Pair& pair, Findings* findings = nullptr);

}  // namespace fcnseg
