#pragma once

#include <filesystem>

#include "fcnseg/convert.h"
#include "interop/checkpoint.h"
#include "modelfile/model_file.h"

namespace fcnseg {

// Throws OptionError for what can be refused without the checkpoint.
void Validate(const ImportSettings& settings);

// `file` names the checkpoint in errors. Adds to `report` what it found and what it assumed.
[[nodiscard]] Model ImportModel(const Checkpoint& checkpoint, const std::filesystem::path& file,
                                const ImportSettings& settings, ImportReport& report);

}  // namespace fcnseg
