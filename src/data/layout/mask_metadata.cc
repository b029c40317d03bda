#include "data/layout/mask_metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "data/annotations/json_file.h"
#include "data/layout/rivalry.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// A name with its mask values, of which a region of nnU-Net has several.
using NamedValues = std::pair<std::string, std::set<MaskValue>>;

bool IsNnUnetFile(const fs::path& file) {
  if (Lowercase(file.filename().string()) != "dataset.json") return false;
  if (fs::is_directory(file.parent_path() / "labelsTr")) return true;
  return HasKeys(file, {"labels"}) &&
         std::ranges::any_of(std::array{"channel_names", "modality", "file_ending", "numTraining"},
                             [&](const char* key) { return HasKeys(file, {key}); });
}

MaskValue ParseLabelValue(std::string_view text, std::string_view name) {
  const double number = ParseNumber<double>(text).value_or(-1);
  if (number < 0 || number >= kNoData.number() || number != std::floor(number)) {
    throw Error({.cause = fmt::format("gives the label '{}' the value {}", name, text),
                 .remedy = "A label's value is an integer from 0 to 65534."});
  }
  return MaskValue(static_cast<std::uint16_t>(number));
}

// Version 1 maps values to names. Version 2 maps names to a value or a list of values.
std::vector<NamedValues> ReadNnUnetLabels(JsonValue json) {
  const simdjson::dom::object labels = json["labels"].get_object();
  bool version_1 = true;
  for (const auto [key, value] : labels)
    version_1 = version_1 && IsDigits(key) && value.is_string();
  std::vector<NamedValues> entries;
  for (const auto [key, value] : labels) {
    const std::string name(Trim(version_1 ? value.get_string().value() : key));
    auto entry = std::ranges::find(entries, name, &NamedValues::first);
    if (entry == entries.end()) entry = entries.insert(entry, {name, {}});
    if (value.is_array()) {
      for (const JsonValue item : value.get_array()) {
        entry->second.insert(ParseLabelValue(TextOf(item), name));
      }
    } else {
      entry->second.insert(ParseLabelValue(version_1 ? std::string(key) : TextOf(value), name));
    }
  }
  return entries;
}

YAML::Node FormatValues(const std::set<MaskValue>& values) {
  YAML::Node list;
  for (const MaskValue value : values) list.push_back(value.number());
  return list;
}

// A pixel has one class, so overlapping regions give either their intersections, or one region.
[[noreturn]] void ThrowOverlappingRegions(const fs::path& file, const LabelTable& regions,
                                          const Description& description) {
  std::map<MaskValue, std::string> memberships;
  for (const LabelClass& region : regions.classes) {
    for (const MaskValue value : region.values) {
      memberships[value] += (memberships[value].empty() ? "" : "+") + region.name;
    }
  }
  YAML::Node intersections;
  for (const auto& [value, name] : memberships) intersections[name].push_back(value.number());
  std::vector<YAML::Node> choices = {intersections};
  for (const LabelClass& region : regions.classes) {
    if (std::ranges::contains(region.values, kBlack)) continue;
    std::set<MaskValue> others(std::from_range, std::views::keys(memberships));
    for (const MaskValue value : region.values) others.erase(value);
    YAML::Node& choice = choices.emplace_back();
    choice["background"] = FormatValues(others);
    choice[region.name] = FormatValues({region.values.begin(), region.values.end()});
  }
  std::vector<std::string> readings;
  for (const YAML::Node& choice : choices) {
    readings.push_back(FormatClassesYaml(choice, description.labels));
    for (const MaskValue value : regions.ignore) readings.back() += "\nignore: " + value.ToString();
  }
  throw AmbiguityError(description.root,
                       fmt::format("has overlapping regions in {}, but a pixel can have one class",
                                   file.lexically_proximate(description.root).string()),
                       readings);
}

std::optional<LabelTable> ReadNnUnetTable(const fs::path& file, const Description& description) {
  LabelTable table;
  std::size_t value_count = 0;
  for (const auto& [name, values] : ReadJson(file, ReadNnUnetLabels)) {
    value_count += values.size();
    if (Lowercase(name) == "ignore") {
      table.ignore.append_range(values);
    } else if (!values.empty()) {
      table.classes.push_back({.name = name, .values = {values.begin(), values.end()}});
    }
  }
  if (table.classes.empty() || table.size() > kMaxClasses) {
    throw Error({file, fmt::format("has {} classes under 'labels'", table.size()),
                 fmt::format("List from 2 to {}, the background included.", kMaxClasses)});
  }
  if (table.Lookup().size() < value_count) {
    if (!description.labels.classes.empty()) return std::nullopt;
    ThrowOverlappingRegions(file, table, description);
  }
  std::ranges::sort(table.classes, {}, &LabelClass::values);
  return table;
}

LabelTable ReadSuperviselyTable(JsonValue json) {
  LabelTable table;
  for (const auto [name, color] : json.get_object()) {
    // The three channels of a color are equal.
    const MaskValue value =
        ParseLabelValue(TextOf(color.is_array() ? color.at(0).value() : color), name);
    table.classes.push_back({.name = std::string(name), .values = {value}});
  }
  if (!table.Lookup().contains(kBlack)) {
    table.classes.push_back({.name = "background", .values = {kBlack}});
  }
  std::ranges::sort(table.classes, {}, &LabelClass::values);
  return table;
}

}  // namespace

std::optional<LabelTable> ReadMaskMetadata(const FileTree& tree, std::span<const Pair> pairs,
                                           const Description& description) {
  std::optional<LabelTable> table;
  fs::path source;
  for (const fs::path& file : tree.WithExtension({".json"})) {
    const bool supervisely = file.filename() == "obj_class_to_machine_color.json";
    if (!supervisely && !IsNnUnetFile(file)) continue;
    const auto is_described = [&](const Pair& pair) {
      return IsWithin(pair.mask, file.parent_path()) &&
             (!supervisely || pair.mask.parent_path().filename() == "masks_machine");
    };
    if (std::ranges::none_of(pairs, is_described)) continue;
    std::optional<LabelTable> read =
        supervisely ? ReadJson(file, ReadSuperviselyTable) : ReadNnUnetTable(file, description);
    if (table && read != table) {
      throw Error({file, "lists other labels than " + source.string(),
                   "Give the directory of one of the two data sets."});
    }
    table = std::move(read);
    source = file;
  }
  return table;
}

void RejectChannelFiles(const FileTree& tree) {
  const auto is_named = [](const Folder& folder, std::string_view name) {
    return Lowercase(folder.path.filename().string()) == name;
  };
  std::map<fs::path, int> file_counts;  // By the data set's directory and the case's name.
  for (const Folder& folder : tree.folders) {
    if (!is_named(folder, "labelstr")) continue;
    for (const fs::path& mask : folder.images) file_counts[folder.path.parent_path() / mask.stem()];
  }
  for (const Folder& folder : tree.folders) {
    if (!is_named(folder, "imagestr")) continue;
    for (const fs::path& image : folder.images) {
      const std::string stem = image.stem().string();
      const std::size_t cut = stem.rfind('_');
      if (cut == std::string::npos || stem.size() != cut + 5 || !IsDigits(stem.substr(cut + 1)))
        continue;
      const auto count = file_counts.find(folder.path.parent_path() / stem.substr(0, cut));
      if (count == file_counts.end() || ++count->second == 1) continue;
      throw Error({image,
                   fmt::format("is a further channel of the case {}, and nnU-Net's channel files "
                               "are not combined",
                               stem.substr(0, cut)),
                   "Save each case as one TIFF file with a band for each channel. To use only the "
                   "first channel, write this in dataset.yaml:\nexclude: ['*_000[1-9].*']"});
    }
  }
}

}  // namespace fcnseg
