#pragma once

#include <filesystem>

#include "modelfile/model_file.h"

namespace fcnseg {

// The input `image` holds values as an image file does, as float32 NCHW. The output `logits` has
// its size. All of the model's preprocessing lies between them.
void WriteOnnx(const std::filesystem::path& file, const Model& model, IfExists if_exists);

}  // namespace fcnseg
