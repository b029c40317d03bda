#include "data/dataset_yaml.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "data/layout/names.h"
#include "data/layout/split_lists.h"
#include "data/paddle_data.h"
#include "fcnseg/error.h"
#include "schema/class_names.h"
#include "schema/paddle_config.h"
#include "schema/yaml_file.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;
using Entries = std::map<std::string, YAML::Node>;

constexpr const char* kClassesRemedy =
    "Write 'classes: [road, car]', or under 'classes:' a line such as 'road: 7' for each.";

std::optional<Rgb> AsTriple(const YAML::Node& node) {
  if (!node.IsSequence() || node.size() != 3) return std::nullopt;
  const auto red = ParseNumber<std::uint8_t>(node[0].Scalar());
  const auto green = ParseNumber<std::uint8_t>(node[1].Scalar());
  const auto blue = ParseNumber<std::uint8_t>(node[2].Scalar());
  if (!red || !green || !blue) return std::nullopt;
  return Rgb{*red, *green, *blue};
}

class DescriptionReader {
 public:
  explicit DescriptionReader(const fs::path& file)
      : yaml_(file), root_(Settled(file.parent_path())) {}

  Description Read() {
    Entries entries = yaml_.Entries(yaml_.root(), {"classes", "ignore", "root", "images", "masks",
                                                   "annotations", "splits", "exclude"});
    if (entries.contains("root")) root_ = Path(entries["root"]);
    Description description{.root = root_, .labels = {.file = yaml_.path()}};
    for (const auto& [key, node] : entries) {
      if (key == "root" || key == "classes" || key == "ignore") continue;
      YAML::Node entry;
      entry[key] = YAML::Clone(node);
      description.labels.layout_yaml += YAML::Dump(entry) + '\n';
    }
    if (entries.contains("classes")) description.labels.classes = Classes(entries["classes"]);
    if (entries.contains("ignore")) description.labels.ignore = Values(entries["ignore"]);
    description.folders = Folders(entries);
    if (entries.contains("splits")) description.splits = Splits(entries["splits"]);
    if (entries.contains("exclude")) description.exclusions = {root_, Patterns(entries["exclude"])};
    return description;
  }

 private:
  [[nodiscard]] fs::path Path(const YAML::Node& node) const {
    fs::path path = Settled(root_ / WrittenPath(yaml_.Text(node, "a path")));
    if (!fs::exists(path)) {
      yaml_.Fail(node, fmt::format("there is no {}", path.string()),
                 "Paths start from 'root', or else from this file's folder.");
    }
    return path;
  }

  [[nodiscard]] std::vector<std::string> Patterns(const YAML::Node& node) const {
    if (!node.IsSequence()) return {WrittenPath(yaml_.Text(node, "a name or a list of names"))};
    std::vector<std::string> patterns;
    for (const auto& item : node) patterns.push_back(WrittenPath(yaml_.Text(item, "a name")));
    return patterns;
  }

  [[nodiscard]] std::optional<FolderPair> Folders(const Entries& entries) const {
    const auto images = entries.find("images");
    const auto masks = entries.find(entries.contains("masks") ? "masks" : "annotations");
    if (entries.contains("masks") && entries.contains("annotations")) {
      yaml_.Fail(masks->second, "both 'masks' and 'annotations' are given", "Keep one.");
    }
    if (images == entries.end() && masks == entries.end()) return std::nullopt;
    if (images == entries.end() || masks == entries.end()) {
      yaml_.Fail((images == entries.end() ? masks : images)->second,
                 "'images' and 'masks' go together", "Give both folders.");
    }
    return FolderPair{Path(images->second), Path(masks->second)};
  }

  [[nodiscard]] std::map<std::string, DeclaredSplit> Splits(const YAML::Node& map) const {
    constexpr const char* kRemedy =
        "Give each split as {images: ..., masks: ...}, a list of stems, or a text file of stems.";
    if (!map.IsMap()) yaml_.Fail(map, "expected splits by name", kRemedy);
    std::map<std::string, DeclaredSplit> splits;
    for (const auto& entry : map) {
      const std::string name = CanonicalSplit(yaml_.Text(entry.first, "a split's name"));
      if (splits.contains(name)) yaml_.Fail(entry.first, name + " is given twice", "Keep one.");
      DeclaredSplit& split = splits[name];
      if (entry.second.IsMap()) {
        split.folders = Folders(yaml_.Entries(entry.second, {"images", "masks", "annotations"}));
      } else if (entry.second.IsScalar() && !fs::is_directory(Path(entry.second))) {
        split.stems = ReadNames(Path(entry.second));
      } else if (entry.second.IsSequence()) {
        for (const auto& stem : entry.second) split.stems.push_back(yaml_.Text(stem, "a stem"));
      }
      if (!split.folders && split.stems.empty()) {
        yaml_.Fail(entry.first, fmt::format("split {} names no pairs", name), kRemedy);
      }
    }
    return splits;
  }

  [[nodiscard]] MaskValue Value(const YAML::Node& node) const {
    if (const auto colour = AsTriple(node)) return MaskValue(*colour);
    if (const auto value = MaskValue::Parse(node.Scalar())) return *value;
    yaml_.Fail(node, fmt::format("'{}' is not a mask value", node.Scalar()), kValueRemedy);
  }

  [[nodiscard]] DeclaredValues Values(const YAML::Node& node) const {
    DeclaredValues declared{.as_colour = AsTriple(node)};
    const auto add = [&](const YAML::Node& item) {
      const std::string& text = item.Scalar();
      if (text.empty() || text.starts_with('#') || ParseNumber<double>(text)) {
        declared.values.push_back(Value(item));
      } else {
        declared.names.push_back(text);
      }
    };
    if (!node.IsSequence()) add(node);
    for (std::size_t i = 0; node.IsSequence() && i < node.size(); ++i) add(node[i]);
    return declared;
  }

  // "road: 7", "road: [7, 8]" or "7: road".
  [[nodiscard]] DeclaredClass NameAndValues(const YAML::Node& key, const YAML::Node& value) const {
    const bool reversed =
        value.IsScalar() && MaskValue::Parse(key.Scalar()) && !MaskValue::Parse(value.Scalar());
    if (value.IsNull()) yaml_.Fail(key, key.Scalar() + " has no mask value", kValueRemedy);
    return {yaml_.Text(reversed ? value : key, "a class name"), Values(reversed ? key : value)};
  }

  // "road", "road: 7" or "{name: road, values: [7, 8]}".
  [[nodiscard]] DeclaredClass ListedClass(const YAML::Node& item) const {
    if (!item.IsMap()) return {.name = yaml_.Text(item, "a class name")};
    if (item.size() == 1 && Lowercase(item.begin()->first.Scalar()) != "name") {
      return NameAndValues(item.begin()->first, item.begin()->second);
    }
    Entries entries =
        yaml_.Entries(item, {"name", "value", "values", "colour", "colours", "color", "colors"});
    if (!entries.contains("name") || entries.size() > 2) {
      yaml_.Fail(item, "a class needs a name, and at most one list of values", kClassesRemedy);
    }
    DeclaredClass declared{.name = yaml_.Text(entries["name"], "a class name")};
    for (const auto& [key, node] : entries) {
      if (key == "name") continue;
      const bool one_colour = key.starts_with("col") && AsTriple(node);
      declared.values = one_colour ? DeclaredValues{.values = {Value(node)}} : Values(node);
    }
    return declared;
  }

  [[nodiscard]] std::vector<DeclaredClass> Classes(const YAML::Node& node) const {
    if (node.size() < 2 || node.size() > kMaxClasses) {
      yaml_.Fail(node, fmt::format("expected 2 to {} classes, background included", kMaxClasses),
                 kClassesRemedy);
    }
    std::vector<DeclaredClass> classes;
    std::map<std::string, std::string> names;  // By NameKey.
    for (const auto& item : node) {
      classes.push_back(node.IsMap() ? NameAndValues(item.first, item.second) : ListedClass(item));
      const YAML::Node at = node.IsMap() ? item.first : YAML::Node(item);
      const std::string& name = classes.back().name;
      if (const auto [first, added] = names.emplace(NameKey(name), name); !added) {
        yaml_.Fail(
            at,
            fmt::format("class '{}' is given twice{}", name,
                        first->second == name ? "" : fmt::format(", first as '{}'", first->second)),
            "Name it once, with a list of all its mask values, or give the two classes names "
            "that differ in more than letter case and spacing.");
      }
      if (classes.back().values.empty() != classes.front().values.empty()) {
        yaml_.Fail(at, "some classes have mask values and some do not",
                   "Give values for every class, or for none to number them from 0.");
      }
    }
    return classes;
  }

  YamlFile yaml_;
  fs::path root_;
};

Description ReadDescription(const fs::path& file) {
  if (IsPaddleConfig(file)) return DescribePaddleData(file);
  std::optional<UltralyticsYaml> ultralytics = ReadUltralyticsYaml(file);
  if (!ultralytics) return DescriptionReader(file).Read();
  return {.root = ultralytics->root, .ultralytics = ultralytics};
}

bool IsYamlName(const fs::path& file) {
  const std::string extension = Lowercase(file.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

Description FindDescription(const fs::path& data) {
  constexpr const char* kRemedy =
      "Give a folder of images and masks, or a YAML file that describes one.";
  if (!fs::exists(data)) throw Error({data, "there is no such folder or file", kRemedy});
  if (!fs::is_directory(data)) {
    if (!IsYamlName(data)) throw Error({data, "is neither a folder nor a YAML file", kRemedy});
    return ReadDescription(data);
  }
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(data)) {
    if (IsYamlName(entry) && Lowercase(entry.path().stem().string()) == "dataset") {
      files.insert(entry);
    }
  }
  if (files.size() > 1) {
    throw Error({*files.begin(), "has a rival, " + files.rbegin()->filename().string(),
                 "Remove one, or give the one to use in place of the folder."});
  }
  return files.empty() ? Description{.root = Settled(data)} : ReadDescription(*files.begin());
}

}  // namespace

Description Describe(const fs::path& data) {
  Description description = FindDescription(data);
  description.labels.root = description.root;
  return description;
}

}  // namespace fcnseg
