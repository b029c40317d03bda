#pragma once

#include "base/random.h"
#include "data/sample.h"
#include "schema/pipeline.h"

namespace fcnseg {

// Applies any transform but Standard. The image keeps its type, and padding is ignored in the
// labels. RandomDistort needs 8-bit RGB.
void Apply(const Transform& transform, Size crop, Random& random, Sample& sample);

// As prediction resizes an image, with each label taken from the centre of its pixel.
void ResampleTo(Size size, Sample& sample);

}  // namespace fcnseg
