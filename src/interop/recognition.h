#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "interop/checkpoint.h"
#include "interop/origins.h"

namespace fcnseg {

struct Recognised {
  const Origin* origin = nullptr;
  std::string name;  // With the options that the origin and the tensors imply.
  int classes = 0;
  bool stale_auxiliary = false;  // It has an auxiliary head for other classes, which is left out.
  Weights weights;               // Under our names.
};

// Finds the one model that the checkpoint's names and shapes fit, among those that `wanted` names;
// there a plain ResNet stands for its variants too. Throws Error, with the names at fault, if there
// is none.
[[nodiscard]] Recognised Recognise(const Checkpoint& checkpoint, const std::filesystem::path& file,
                                   const std::optional<std::string>& wanted);

}  // namespace fcnseg
