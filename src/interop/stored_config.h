#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "interop/checkpoint.h"
#include "schema/preprocessing.h"

// What the config that is published with a checkpoint says about its inputs and outputs.
namespace fcnseg {

// Sets the normalization, threshold and corner alignment from the Python config text that
// mmsegmentation stores in a checkpoint. The text is only scanned, never evaluated.
void ReadMmsegConfig(std::string_view config, Checkpoint& checkpoint);

// From timm's config.json or transformers' preprocessor_config.json. Has no value if the file gives
// no mean and standard deviation. Throws Error if it is not JSON, or if they are invalid.
[[nodiscard]] std::optional<Preprocessing> ReadHubNormalization(const std::filesystem::path& file);

}  // namespace fcnseg
