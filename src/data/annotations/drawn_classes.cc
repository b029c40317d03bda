#include "data/annotations/drawn_classes.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <set>

#include "data/annotations/drawing.h"
#include "data/layout/rivalry.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultBackground = "background";

// Calls visit(name, value) for each shape and each class mask of the pair.
template <typename Visit>
void ForEachLabel(Pair& pair, const Visit& visit) {
  for (MaskClass& mask : pair.mask_classes) visit(mask.name, mask.value);
  if (!pair.drawing) return;
  for (DrawnShape& shape : pair.drawing->shapes) visit(shape.name, shape.value);
}

// The listed classes, then those that only the pairs name, without background and void names.
std::vector<DrawnClass> CollectClasses(std::span<const DrawnClass> listed, std::span<Pair> pairs,
                                       Findings& findings) {
  const auto is_reserved = [](const std::string& name) {
    return NamesBackground(name) || NamesVoid(name);
  };
  std::vector<DrawnClass> classes;
  std::set<std::string> names;
  std::ranges::copy_if(listed, std::back_inserter(classes), [&](const DrawnClass& entry) {
    return (entry.from_model || !is_reserved(entry.name)) && names.insert(entry.name).second;
  });
  std::map<std::string, fs::path> unlisted;
  for (Pair& pair : pairs) {
    ForEachLabel(pair, [&](const std::string& name, std::uint16_t) {
      if (!names.contains(name)) unlisted.try_emplace(name, pair.mask);
    });
  }
  for (const auto& [name, file] : unlisted) {
    if (is_reserved(name)) continue;
    classes.push_back({name});
    if (listed.empty()) continue;
    findings.warnings.push_back(
        {file, fmt::format("has the label '{}', which is not in the list of classes", name),
         "It is a class of its own. To merge labels, write a line such as 'car: [car, Car]' for "
         "each class under 'classes:' in dataset.yaml."});
  }
  return classes;
}

// The most frequent background among a model's drafts, or an empty string if there are none.
std::string FindDraftBackground(std::span<const Pair> pairs, Findings& findings) {
  std::map<std::string, int> counts;
  for (const Pair& pair : pairs) {
    if (pair.drawing && pair.drawing->is_draft()) ++counts[pair.drawing->background];
  }
  if (counts.empty()) return "";
  std::string name =
      std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; })->first;
  for (const Pair& pair : pairs) {
    if (!pair.drawing || pair.drawing->is_draft() || NamesBackground(name)) continue;
    findings.warnings.push_back(
        {pair.mask,
         fmt::format("is not a draft; pixels outside its shapes are '{}', as in the drafts", name),
         "Outline all other classes in such a file, and label unknown areas __ignore__."});
  }
  return name;
}

// The one name in a declared list that no shape has. Only the first, whose number is 0, is
// unambiguously the background.
std::string FindDeclaredBackground(const Description& description,
                                   std::span<const DrawnClass> classes, Findings& findings) {
  const DeclaredLabels& declared = description.labels;
  std::set<std::string> keys;
  for (const DrawnClass& entry : classes) keys.insert(NameKey(entry.name));
  std::vector<std::string> undrawn;
  YAML::Node as_background;
  YAML::Node as_absent;
  as_absent[kDefaultBackground] = kDefaultBackground;
  for (const DeclaredClass& entry : declared.classes) {
    const std::string& name = entry.name;
    if (!entry.values.empty() || NamesBackground(name)) return kDefaultBackground;
    const bool drawn = keys.contains(NameKey(name));
    as_background[name] = drawn ? name : kDefaultBackground;
    if (drawn) as_absent[name] = name;
    if (!drawn) undrawn.push_back(name);
  }
  if (undrawn.size() != 1) return kDefaultBackground;
  if (undrawn[0] != declared.classes[0].name) {
    throw AmbiguityError(
        description.root,
        fmt::format("has no label '{}', which {} lists: it is the background, or it is absent",
                    undrawn[0], declared.file.filename().string()),
        {FormatClassesYaml(as_background, declared), FormatClassesYaml(as_absent, declared)});
  }
  findings.warnings.push_back(
      {declared.file,
       fmt::format("lists '{}' first and no label has that name, so it is the background",
                   undrawn[0]),
       "If it is a class that these images lack, list 'background' in its position."});
  return undrawn[0];
}

// The classes' own ids serve as mask values if all are valid and distinct.
LabelTable BuildTable(std::span<const DrawnClass> classes) {
  std::set<int> ids;
  for (const DrawnClass& entry : classes) {
    if (entry.id >= 0 && entry.id < kNoData.number()) ids.insert(entry.id);
  }
  LabelTable table{.ignore = {kNoData}};
  for (const DrawnClass& entry : classes) {
    const int value = ids.size() == classes.size() ? entry.id : table.size();
    table.classes.push_back({entry.name,
                             entry.color.value_or(DefaultColour(table.size())),
                             {MaskValue(static_cast<std::uint16_t>(value))}});
  }
  return table;
}

}  // namespace

LabelTable NumberDrawnClasses(std::span<const DrawnClass> listed, std::span<Pair> pairs,
                              const Description& description, Findings& findings) {
  std::vector<DrawnClass> classes = CollectClasses(listed, pairs, findings);
  std::string background = FindDraftBackground(pairs, findings);
  if (background.empty()) {
    background = FindDeclaredBackground(description, classes, findings);
    classes.insert(classes.begin(), {background});
  }
  if (classes.size() > kMaxClasses) {
    throw Error({pairs[0].mask,
                 fmt::format("is one of files that name over {} classes", kMaxClasses),
                 "Label each shape by its class, not by its object."});
  }

  LabelTable table = BuildTable(classes);
  if (!table.Find(kDefaultBackground)) {
    table.aliases[kDefaultBackground] = table.Find(background).value_or(0);
  }
  std::map<std::string, std::uint16_t> values;
  for (const LabelClass& entry : table.classes) values[entry.name] = entry.values[0].number();
  for (Pair& pair : pairs) {
    const bool is_draft = pair.drawing && pair.drawing->is_draft();
    const std::uint16_t fill = values.at(is_draft ? pair.drawing->background : background);
    if (pair.drawing) pair.drawing->background_value = fill;
    ForEachLabel(pair, [&](const std::string& name, std::uint16_t& value) {
      if (const auto found = values.find(name); found != values.end()) {
        value = found->second;
      } else {
        value = NamesBackground(name) ? fill : kNoData.number();
      }
    });
  }
  return table;
}

}  // namespace fcnseg
