#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "graph/weights.h"
#include "modelfile/stored_tensor.h"

namespace fcnseg {

struct Safetensors {
  Weights tensors;
  std::map<std::string, std::string> metadata;
};

[[nodiscard]] bool StartsAsSafetensors(Bytes bytes);

// Floating-point tensors become float32, and the others (counters) are left out. Throws Error if
// the file is truncated or malformed. FileAccess::kMap is for callers that read no tensor's values.
[[nodiscard]] Safetensors ReadSafetensors(const std::filesystem::path& file,
                                          FileAccess access = FileAccess::kCopy);

// The same from memory, but it throws a std::exception that names the fault.
[[nodiscard]] Safetensors ParseSafetensors(const SharedBytes& file);

void WriteSafetensors(const std::filesystem::path& file, const Safetensors& contents,
                      IfExists if_exists);

}  // namespace fcnseg
