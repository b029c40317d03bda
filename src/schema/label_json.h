#pragma once

#include <nlohmann/json_fwd.hpp>

#include "schema/label_table.h"

// A label table as model files and predicted masks store it. docs/model-file.md specifies the keys.
namespace fcnseg {

[[nodiscard]] nlohmann::json LabelsToJson(const LabelTable& table);

// Throws std::exception, but not Error, if it is malformed.
[[nodiscard]] LabelTable LabelsFromJson(const nlohmann::json& stored);

}  // namespace fcnseg
