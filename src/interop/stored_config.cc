#include "interop/stored_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/mapped_file.h"
#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

// The length of the statement or argument that starts `text`: up to a comma or line end outside
// brackets and strings.
std::size_t MeasureItem(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\'' || c == '"') i = std::min(text.find(c, i + 1), text.size());
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (depth < 0 || (depth == 0 && (c == ',' || c == '\n'))) return i;
  }
  return text.size();
}

// The text of a value in nested `name = dict(key=value)` items; empty if there is none.
std::string_view FindValue(std::string_view text, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (text.starts_with("dict(")) text.remove_prefix(5);
    std::string_view value;
    while (!text.empty() && value.empty()) {
      const std::string_view item = text.substr(0, MeasureItem(text));
      text.remove_prefix(std::min(item.size() + 1, text.size()));
      const std::size_t separator = item.find('=');
      if (separator != std::string_view::npos && Trim(item.substr(0, separator)) == key) {
        value = Trim(item.substr(separator + 1));
      }
    }
    text = value;
  }
  return text;
}

std::vector<float> ParseFloats(std::string_view list) {
  std::vector<float> values;
  for (const std::string_view item : Split(list, "[](),\n")) {
    values.push_back(ParseNumber<float>(item).value_or(NAN));
  }
  return values;
}

// Has no value unless both give 3 finite numbers, and each standard deviation is positive.
std::optional<Preprocessing> MakeNormalization(std::vector<float> mean,
                                               std::vector<float> standard_deviation) {
  const auto is_valid = [](const std::vector<float>& values) {
    return values.size() == 3 &&
           std::ranges::all_of(values, [](float x) { return std::isfinite(x); });
  };
  if (!is_valid(mean) || !is_valid(standard_deviation) ||
      std::ranges::min(standard_deviation) <= 0) {
    return std::nullopt;
  }
  return Preprocessing{.mean = std::move(mean), .deviation = std::move(standard_deviation)};
}

// In units of 8-bit samples. One number stands for all three channels.
std::vector<float> ReadChannelValues(const nlohmann::json& values, double full_scale) {
  std::vector<float> scaled;
  for (const nlohmann::json& value : values) {
    scaled.push_back(static_cast<float>(value.get<double>() * full_scale));
  }
  if (scaled.size() == 1) scaled.resize(3, scaled[0]);
  return scaled;
}

}  // namespace

void ReadMmsegConfig(std::string_view config, Checkpoint& checkpoint) {
  checkpoint.aligns_corners = config.contains("align_corners=True");
  const auto threshold =
      ParseNumber<double>(FindValue(config, {"model", "decode_head", "threshold"}));
  if (threshold && *threshold > 0 && *threshold < 1) checkpoint.threshold = threshold;

  // Version 1 normalizes in the model, and version 0 in its pipeline. Both decode images as BGR.
  std::string_view block = FindValue(config, {"model", "data_preprocessor"});
  bool is_rgb =
      FindValue(block, {"bgr_to_rgb"}) == "True" || FindValue(block, {"rgb_to_bgr"}) == "True";
  if (block.empty()) {
    block = FindValue(config, {"img_norm_cfg"});
    is_rgb = FindValue(block, {"to_rgb"}) != "False";
  }
  checkpoint.normalization = MakeNormalization(ParseFloats(FindValue(block, {"mean"})),
                                               ParseFloats(FindValue(block, {"std"})));
  if (checkpoint.normalization && !is_rgb) checkpoint.normalization->channel_order = {2, 1, 0};
}

std::optional<Preprocessing> ReadHubNormalization(const std::filesystem::path& file) {
  constexpr const char* kRemedy = "Correct or remove it, and set mean and std in a recipe.";
  try {
    const auto root = nlohmann::json::parse(ReadText(file));
    const auto config = root.value("pretrained_cfg", root);
    const std::string prefix = config.contains("image_mean") ? "image_" : "";
    if (!config.contains(prefix + "mean")) return std::nullopt;
    const double full_scale =
        config.value("do_rescale", true) ? 1 / config.value("rescale_factor", 1.0 / 255) : 1;
    const bool normalizes = config.value("do_normalize", true);
    auto normalization = MakeNormalization(
        ReadChannelValues(normalizes ? config.at(prefix + "mean") : nlohmann::json(0), full_scale),
        ReadChannelValues(normalizes ? config.at(prefix + "std") : nlohmann::json(1), full_scale));
    if (normalization) return normalization;
    throw Error(
        {file,
         fmt::format("has mean {} and std {}, but each needs 1 or 3 numbers, with std above 0",
                     config.at(prefix + "mean").dump(), config.at(prefix + "std").dump()),
         kRemedy});
  } catch (const nlohmann::json::exception& error) {
    throw Error({file, fmt::format("is not a valid model config ({})", error.what()), kRemedy});
  }
}

}  // namespace fcnseg
