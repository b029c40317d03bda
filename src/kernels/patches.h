#pragma once

#include "kernels/convolution.h"
#include "kernels/packed_layout.h"

namespace fcnseg::kernels {

// What each output of a convolution reads with `side` x `side` of its taps, from tap (kx, ky) on.
struct Patches {
  ConstFeatureView input;
  Size output;
  ConvShape shape;
  int side = 1;
  int kx = 0;
  int ky = 0;
};

// A row for each of `count` outputs from `first`, which run on from image to image. A tap's
// channels lie together. Whole vectors are written, so a line must be free after each patch.
void GatherPatches(const Patches& patches, Index first, Index count, Rows<float> out);

}  // namespace fcnseg::kernels
