#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "fcnseg/train.h"

namespace fcnseg {

// Reads a config file whose keys are the names of `train`'s options, or else the built-in recipe of
// that name. What it leaves out comes from the one that its key `base` names. Throws Error.
[[nodiscard]] TrainSettings ReadSettings(const std::filesystem::path& file);

[[nodiscard]] std::vector<std::string> BuiltInRecipes();
[[nodiscard]] TrainSettings ReadBuiltInRecipe(const std::string& name);

// Gives a setting the value that `text` spells. Throws OptionError if it spells none.
void Assign(TrainSettings& settings, std::string_view key, const std::string& text);

// The text of a config file that ReadSettings reads back unchanged.
[[nodiscard]] std::string ToYaml(const TrainSettings& settings);

// The settings that have a value, as a config file writes them, by key.
using SettingTexts = std::map<std::string, std::string>;
[[nodiscard]] SettingTexts ToTexts(const TrainSettings& settings);
// Throws OptionError.
[[nodiscard]] TrainSettings FromTexts(const SettingTexts& texts);

// `preferred`, with its gaps filled from `fallback`. A budget, a working resolution, a warm-up or a
// way to validate in `preferred` replaces the other's, in whatever terms.
[[nodiscard]] TrainSettings Merge(TrainSettings preferred, TrainSettings fallback);

}  // namespace fcnseg
