#pragma once

#include <filesystem>

#include "data/dataset_yaml.h"

namespace fcnseg {

// The data that a PaddleSeg config trains and validates on. Throws Error.
[[nodiscard]] Description DescribePaddleData(const std::filesystem::path& config);

}  // namespace fcnseg
