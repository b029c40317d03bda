#pragma once

#include "interop/onnx_builder.h"
#include "schema/preprocessing.h"

namespace fcnseg {

// Resizes a batch of images as prediction does: to resolution.For() their size, by area when that
// shrinks them and bilinearly when it enlarges them.
[[nodiscard]] OnnxBuilder::Name ToWorkingResolution(OnnxBuilder& b, const OnnxBuilder::Name& images,
                                                    const WorkingResolution& resolution);

}  // namespace fcnseg
