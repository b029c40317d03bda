#include "data/annotations/ultralytics_yaml.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/mapped_file.h"
#include "base/text.h"
#include "data/layout/names.h"
#include "data/pair.h"
#include "schema/class_names.h"
#include "schema/spelling.h"
#include "schema/yaml_file.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMappingRemedy =
    "Under label_mapping, write a line for each mask value, such as '7: 0' or '3: ignore_label'.";

Legend ReadNames(const YamlFile& yaml, const YAML::Node& names) {
  Legend legend{.file = yaml.path()};
  for (const auto& item : names) {
    const auto number = names.IsMap() ? ParseNumber<std::uint16_t>(item.first.Scalar())
                                      : static_cast<std::uint16_t>(legend.entries.size());
    if (!number) {
      yaml.Fail(item.first, "expected a class number", "Write lines such as '0: person'.");
    }
    legend.entries.push_back(
        {yaml.Text(names.IsMap() ? item.second : item, "a class name"), number});
  }
  if (legend.entries.empty()) {
    yaml.Fail(names, "expected class names", "Write 'names: [person, dog]'.");
  }
  std::ranges::sort(legend.entries, {}, &Legend::Entry::number);
  return legend;
}

int ReadInteger(const YamlFile& yaml, const YAML::Node& node) {
  const double number = ParseNumber<double>(node.Scalar()).value_or(0.5);
  if (!(std::abs(number) <= kNoData.number()) || number != std::floor(number)) {
    yaml.Fail(node, fmt::format("label_mapping has '{}', which is not an integer", node.Scalar()),
              kMappingRemedy);
  }
  return static_cast<int>(number);
}

// Each mask value is replaced by its entry in `mapping`, if it has one, and is then a class number
// or 255, which is ignored. The masks of a single name hold 0 for background and 1 for it.
LabelTable ReadLabelMapping(const YamlFile& yaml, const YAML::Node& mapping, const Legend& legend) {
  if (!mapping.IsMap()) yaml.Fail(mapping, "label_mapping is not a mapping", kMappingRemedy);
  std::map<int, std::string> names;
  for (const Legend::Entry& entry : legend.entries) names[entry.number.value_or(0)] = entry.name;
  if (names.size() == 1) names = {{0, "background"}, {1, legend.entries[0].name}};

  const int ignored = kWhite.number();
  std::map<int, int> targets;
  for (const auto& [number, name] : names) targets[number] = number;
  for (const auto& entry : mapping) {
    const bool ignores = entry.second.IsNull() || NameKey(entry.second.Scalar()) == "ignorelabel";
    const int target = ignores ? ignored : ReadInteger(yaml, entry.second);
    if (target != ignored && !names.contains(target)) {
      yaml.Fail(entry.second,
                fmt::format("label_mapping has the class {}, which 'names' lacks", target),
                kMappingRemedy);
    }
    targets[ReadInteger(yaml, entry.first)] = target;
  }

  LabelTable table;
  std::map<std::string, std::vector<MaskValue>> values;
  for (const auto& [source, target] : targets) {
    if (source < 0) continue;  // No pixel has Cityscapes' id -1.
    (target == ignored ? table.ignore : values[names.at(target)])
        .emplace_back(static_cast<std::uint16_t>(source));
  }
  // A class that no value maps to keeps its number, with a value that 8-bit masks cannot hold.
  int unused_value = std::max(targets.rbegin()->first, ignored);
  for (const auto& [number, name] : names) {
    if (number == ignored || std::ranges::contains(table.classes, name, &LabelClass::name))
      continue;
    if (values[name].empty()) values[name].emplace_back(static_cast<std::uint16_t>(++unused_value));
    table.classes.push_back({.name = name, .values = values[name]});
  }
  return table;
}

// Roboflow writes "../train/images" for what is at "train/images".
std::optional<fs::path> Locate(const fs::path& root, const std::string& text) {
  const fs::path written = WrittenPath(text);
  const fs::path inner = text.starts_with("../") ? fs::path(written.string().substr(3)) : written;
  for (const fs::path& path : {root / inner, root / written}) {
    if (fs::exists(path)) return Settled(path);
  }
  return std::nullopt;
}

// A file that lies apart from its data gives whole paths: the root is then above their images/.
fs::path RootOf(const UltralyticsYaml& yaml) {
  fs::path common;
  for (const auto& [split, paths] : yaml.splits) {
    for (const fs::path& path : paths) {
      if (IsWithin(fs::absolute(path), fs::absolute(yaml.root))) return yaml.root;
      fs::path above = fs::is_directory(path) ? path : path.parent_path();
      if (above.parent_path().filename() == "images") above = above.parent_path();
      if (above.filename() == "images") above = above.parent_path();
      common = common.empty() ? above : CommonAncestor(common, above);
    }
  }
  return common.empty() ? yaml.root : common;
}

// Such files hold all manner of other keys, so only a slip for one that is missing is a fault.
void RefuseSlips(const YamlFile& yaml, const std::map<std::string, YAML::Node>& entries) {
  for (const auto& entry : yaml.root()) {
    const std::string& key = entry.first.Scalar();
    for (const char* known :
         {"names", "path", "train", "val", "test", "label_mapping", "masks_dir", "kpt_shape"}) {
      if (entries.contains(known) || EditDistance(key, known) != 1) continue;
      yaml.Fail(entry.first, fmt::format("unknown key '{}'", key),
                fmt::format("Did you mean '{}'?", known));
    }
  }
}

}  // namespace

std::optional<UltralyticsYaml> ReadUltralyticsYaml(const fs::path& file) {
  const YamlFile yaml(file);
  if (!yaml.root().IsMap()) return std::nullopt;
  std::map<std::string, YAML::Node> entries;
  for (const auto& entry : yaml.root()) {
    entries.emplace(CanonicalSplit(entry.first.Scalar()), entry.second);
  }
  if (entries.contains("names") || entries.contains("train")) RefuseSlips(yaml, entries);
  if (!entries.contains("names")) return std::nullopt;

  const fs::path folder = Settled(file.parent_path());
  UltralyticsYaml result{folder, ReadNames(yaml, entries["names"])};
  result.task = entries["kpt_shape"].IsNull() ? Lowercase(entries["task"].Scalar()) : "pose";
  result.masks_directory = WrittenPath(entries["masks_dir"].Scalar());
  if (const YAML::Node& mapping = entries["label_mapping"];
      mapping.IsScalar() || mapping.size() > 0) {
    result.mapped_labels = ReadLabelMapping(yaml, mapping, result.legend);
    if (result.masks_directory.empty()) result.masks_directory = "masks";
  }
  const auto holds_train = [&](const fs::path& root) {
    return entries["train"].IsScalar() && Locate(root, entries["train"].Scalar());
  };
  if (const fs::path given = folder / WrittenPath(entries["path"].Scalar());
      fs::is_directory(given) && (holds_train(given) || !holds_train(folder))) {
    result.root = Settled(given);
  }
  for (const std::string_view name : {kTrainSplit, kValSplit, kTestSplit}) {
    const std::string split(name);
    const YAML::Node& given = entries[split];
    for (std::size_t i = 0; i < (given.IsScalar() ? 1 : given.size()); ++i) {
      const auto path = Locate(result.root, (given.IsScalar() ? given : given[i]).Scalar());
      if (path) result.splits[split].push_back(*path);
    }
  }
  result.root = RootOf(result);
  return result;
}

std::optional<UltralyticsYaml> FindUltralyticsYaml(const FileTree& tree) {
  for (const fs::path& file : tree.WithExtension({".yaml", ".yml"})) {
    // Other programs' YAML files need not even be valid.
    const MappedFile mapped(file);
    const std::string text = Lowercase(AsText(mapped.bytes()).substr(0, 1'000'000));
    const auto is_key = [](std::string_view line) {
      return line.starts_with("names:") || line.starts_with("\xEF\xBB\xBFnames:");
    };
    if (std::ranges::none_of(Split(text, "\r\n"), is_key)) continue;
    if (auto yaml = ReadUltralyticsYaml(file)) return yaml;
  }
  return std::nullopt;
}

}  // namespace fcnseg
