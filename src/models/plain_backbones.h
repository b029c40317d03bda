#pragma once

#include <cstdint>

#include "models/architecture.h"
#include "models/layers.h"

// The classifiers from before batch normalisation, with Caffe's layer names. Those that serve the
// original FCN pad the image, so that their last stage covers any size.
namespace fcnseg {

enum class VggUse : std::uint8_t {
  kTrunk,        // The five pooled stages.
  kOriginalFcn,  // Padded by 100 pixels, and with fc6 and fc7 as convolutions in the last stage.
  kFusion,       // FCN.tensorflow's: four average pools, and conv5_3 pooled before its ReLU.
};

// Simonyan and Zisserman (ICLR 2015). `depth` is 16 or 19.
Stages Vgg(Graph& g, int depth, VggUse use, const Architecture& architecture);

// Krizhevsky, Sutskever and Hinton (NIPS 2012), pooling before normalising as CaffeNet does. It
// starts at stride 4, so its first two stages are one.
Stages AlexNet(Graph& g, const Architecture& architecture);

// Szegedy et al. (CVPR 2015), without the side losses and the last average pool.
Stages GoogLeNet(Graph& g, const Architecture& architecture);

}  // namespace fcnseg
