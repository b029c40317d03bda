#pragma once

#include <cstdint>

#include "models/architecture.h"
#include "models/layers.h"

// Heads that read one deep map of stride 8: a dilated backbone's last stage, or what the joint
// pyramid upsampling of Wu et al. (2019) makes of a strided one's last three.
namespace fcnseg {

enum class Context : std::uint8_t {
  kFcn,   // A 3x3 convolution.
  kAspp,  // DeepLabV3's parallel dilations: Chen et al. (2017).
  kPsp,   // PSPNet's pyramid of averages: Zhao et al. (CVPR 2017).
  kEnc,   // EncNet's context encoding: Zhang et al. (CVPR 2018).
};

// Adds the outputs: the prediction, the auxiliary scores of the stage before the last, and EncNet's
// logits of presence. Widths are a quarter of the last stage's, which is 512 for ResNet-50.
void ContextHead(Graph& g, const Stages& stages, Context context, int classes,
                 const Architecture& architecture);

}  // namespace fcnseg
