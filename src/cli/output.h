#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/evaluate.h"

// Standard output, where results go.
namespace fcnseg::cli {

using Json = nlohmann::ordered_json;

// With "?" for control characters, so that a file's or a class's name cannot command the terminal.
[[nodiscard]] std::string Printable(std::string_view text);

void PrintLine(std::string_view text);
void PrintJson(const Json& json);
void PrintJsonError(std::string_view message);

// The first column is aligned left and the others right.
void PrintTable(const std::vector<std::vector<std::string>>& rows);

// Four decimals, or "-" where undefined.
[[nodiscard]] std::string ScoreText(const std::optional<double>& score);

void PrintEvaluation(const Evaluation& evaluation);
[[nodiscard]] Json EvaluationToJson(const Evaluation& evaluation);

}  // namespace fcnseg::cli
