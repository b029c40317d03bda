#pragma once

#include "base/picture.h"
#include "base/random.h"
#include "schema/pipeline.h"

// The transforms that change an image's values, and leave its labels alone.
namespace fcnseg {

void Distort(const Transform& transform, Random& random, Image& rgb);
void Blur(const Transform& transform, Random& random, Picture& picture);
void AddNoise(const Transform& transform, Random& random, Picture& picture);

}  // namespace fcnseg
