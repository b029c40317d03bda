#include "predict/mask_tags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "schema/label_json.h"

namespace fcnseg {
namespace {

constexpr const char* kLabelsKey = "fcnseg.labels";
constexpr const char* kPictureKey = "fcnseg.picture";
constexpr const char* kUseKey = "fcnseg.use";
constexpr const char* kRecordKey = "fcnseg.record";

constexpr std::array kUses = {
    std::pair("training", &TrainingRecord::trained_on),
    std::pair("validation", &TrainingRecord::validated_on),
    std::pair("near_training", &TrainingRecord::near_training),
    std::pair("ancestor_validation", &TrainingRecord::ancestors_validated_on)};

// Each use, followed by the fingerprints of its images.
std::string FormatRecord(const TrainingRecord& training) {
  std::vector<std::string> parts;
  parts.reserve(kUses.size());
  for (const auto& [name, images] : kUses) {
    parts.push_back(fmt::format("{} {}", name, fmt::join(training.*images, " ")));
  }
  return fmt::to_string(fmt::join(parts, ";"));
}

TrainingRecord ParseRecord(std::string_view text) {
  TrainingRecord training;
  for (const std::string_view part : Split(text, ";")) {
    for (const auto& [name, images] : kUses) {
      if (!part.starts_with(name)) continue;
      for (const std::string_view word : Split(part, " ")) {
        if (const auto image = ParseNumber<Fingerprint>(word)) (training.*images).insert(*image);
      }
    }
  }
  return training;
}

}  // namespace

std::string DescribeLabels(const LabelTable& table) { return LabelsToJson(table).dump(); }

LabelTable ParseLabels(const std::string& text) {
  try {
    return LabelsFromJson(nlohmann::json::parse(text));
  } catch (const std::exception& error) {
    ThrowCorrupt(error.what());
  }
}

TextTags ToText(const MaskTags& tags, const TrainingRecord& training) {
  std::vector<std::string_view> uses;
  for (const auto& [name, images] : kUses) {
    if ((training.*images).contains(tags.picture)) uses.emplace_back(name);
  }
  TextTags text = {{kLabelsKey, tags.labels}, {kPictureKey, std::to_string(tags.picture)}};
  if (tags.picture == 0) text[kRecordKey] = FormatRecord(training);
  if (uses.empty()) uses.emplace_back(tags.picture == 0 ? "by_window" : "none");
  text[kUseKey] = fmt::to_string(fmt::join(uses, " "));
  return text;
}

std::optional<MaskTags> FindMaskTags(const TextTags& text) {
  if (!text.contains(kLabelsKey) || !text.contains(kPictureKey) || !text.contains(kUseKey)) {
    return std::nullopt;
  }
  MaskTags tags{text.at(kLabelsKey), ParseNumber<Fingerprint>(text.at(kPictureKey)).value_or(0)};
  if (tags.picture == 0) {
    if (text.contains(kRecordKey)) tags.training = ParseRecord(text.at(kRecordKey));
    return tags;
  }
  TrainingRecord& training = tags.training.emplace();
  const std::vector<std::string_view> uses = Split(text.at(kUseKey), " ");
  for (const auto& [name, images] : kUses) {
    if (std::ranges::contains(uses, name)) (training.*images).insert(tags.picture);
  }
  return tags;
}

}  // namespace fcnseg
