#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fcnseg/train.h"

namespace fcnseg {

struct PaddleSettings {
  TrainSettings settings;             // Its batch is one device's.
  std::vector<std::string> warnings;  // Where training will differ from PaddleSeg's.
};

// All of a PaddleSeg config but where its data is. Throws Error for whatever it cannot honour.
[[nodiscard]] PaddleSettings ReadPaddleSettings(const std::filesystem::path& file);

}  // namespace fcnseg
