#pragma once

#include "data/example.h"
#include "image/photo.h"

namespace fcnseg {

// Reads a pair to check it. Adds each file's fault to the findings, and then has no value.
[[nodiscard]] std::optional<Example> Examine(Pair pair, bool skim, Findings& findings);

[[nodiscard]] Photo ReadImage(const Pair& pair);

// Takes a fourth band that is called alpha as the scan found it.
[[nodiscard]] Photo ReadImage(const Example& example);

// An image, and its labels at the same size and turned the same way. Pixels that are invalid in
// either file are ignored.
struct LabeledPhoto {
  Photo photo;
  LabelMap labels;
};

// Throws Error.
[[nodiscard]] LabeledPhoto ReadLabeledPhoto(const Example& example, const Labeller& labeller);

// Those labels alone. The image is decoded only for its validity or its orientation.
[[nodiscard]] LabelMap ReadLabels(const Example& example, const Labeller& labeller);

struct Sample {
  Picture image;
  LabelMap labels;
};

[[nodiscard]] Sample Load(const Example& example, const LabelTable& table,
                          const Preprocessing& preprocessing);

// For an example that is a window of a big raster: the image in any other window of that raster.
[[nodiscard]] Picture LoadWindow(const Example& example, Rect window,
                                 const Preprocessing& preprocessing);

}  // namespace fcnseg
