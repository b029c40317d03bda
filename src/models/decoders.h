#pragma once

#include "models/layers.h"

// Heads that work their way up from a backbone's last stage through the finer ones.
namespace fcnseg {

// The original FCN's sum of scores, down to `finest_stride`, for a backbone that does not pad.
void SkipFcnHead(Graph& g, const Stages& stages, int finest_stride, int classes);

// Five learned transposed convolutions, the first two joined by the backbone's stages.
void DeconvHead(Graph& g, const Stages& stages, int classes);

// FCN.tensorflow's: transposed convolutions turn scores back into features, to add stages to.
void FusionHead(Graph& g, const Stages& stages, int classes);

// After Ronneberger, Fischer and Brox (MICCAI 2015): upsample, concatenate a stage, convolve twice.
// A new decoder is slow to pass on what a pretrained backbone knows of the classes, so FCN-16s'
// scores may be added to its own.
void UnetHead(Graph& g, const Stages& stages, int classes, bool adds_scores);

}  // namespace fcnseg
