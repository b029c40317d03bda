#include "schema/label_json.h"

#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/enum_names.h"

namespace fcnseg {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 4> kReadingNames = {"numbers", "colours", "two_level",
                                                           "nearest"};

json ToJson(const std::vector<MaskValue>& values) {
  json list = json::array();
  for (const MaskValue value : values) list.push_back(value.ToString());
  return list;
}

MaskValue ReadValue(const json& text) {
  const auto value = MaskValue::Parse(text.get<std::string>());
  if (!value) throw std::invalid_argument("a mask value or colour is malformed");
  return *value;
}

std::vector<MaskValue> ReadValues(const json& list) {
  std::vector<MaskValue> values;
  for (const json& text : list) values.push_back(ReadValue(text));
  return values;
}

}  // namespace

json LabelsToJson(const LabelTable& table) {
  json classes = json::array();
  for (const LabelClass& entry : table.classes) {
    classes.push_back(
        {{"name", entry.name}, {"colour", ToHex(entry.colour)}, {"values", ToJson(entry.values)}});
  }
  json aliases = json::object();
  for (const auto& [name, label] : table.aliases) {
    aliases[name] = label == kIgnoreLabel ? json() : json(label);
  }
  return {{"classes", classes},
          {"ignore", ToJson(table.ignore)},
          {"reading", NameOf(table.reading, kReadingNames)},
          {"aliases", aliases},
          {"rest_is_background", table.rest_is_background},
          {"decoded_samples", table.decoded_samples}};
}

LabelTable LabelsFromJson(const json& stored) {
  LabelTable table{
      .ignore = ReadValues(stored.at("ignore")),
      .reading = FromName<MaskReading>(stored.at("reading").get<std::string>(), kReadingNames),
      .rest_is_background = stored.at("rest_is_background").get<bool>(),
      .decoded_samples = stored.value("decoded_samples", true)};
  for (const json& entry : stored.at("classes")) {
    table.classes.push_back({.name = entry.at("name").get<std::string>(),
                             .colour = ReadValue(entry.at("colour")).colour(),
                             .values = ReadValues(entry.at("values"))});
  }
  if (table.classes.empty() || table.size() > kMaxClasses) {
    throw std::invalid_argument("it has no classes, or too many");
  }
  for (const auto& [name, number] : stored.at("aliases").items()) {
    const Label label = number.is_null() ? kIgnoreLabel : number.get<Label>();
    if (label != kIgnoreLabel && label >= table.size()) {
      throw std::invalid_argument("an alias names no class");
    }
    table.aliases[name] = label;
  }
  return table;
}

}  // namespace fcnseg
