#include "data/labels/ambiguities.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "data/labels/repeated_names.h"
#include "data/labels/scribbles.h"
#include "data/layout/rivalry.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

// Quoted if it must be inside brackets.
std::string FormatText(const std::string& text) {
  YAML::Emitter list;
  list << YAML::Flow << std::vector{text};
  return {list.c_str() + 1, list.size() - 2};
}

std::string FormatValues(const std::vector<MaskValue>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const MaskValue value : values) {
    texts.push_back(value.is_colour() ? '"' + value.ToString() + '"' : value.ToString());
  }
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

// Without the values that are void by default.
std::string FormatIgnore(std::vector<MaskValue> values) {
  std::erase_if(values, [](MaskValue value) { return value == kWhite || value == kNoData; });
  return values.empty() ? "" : "\nignore: " + FormatValues(values);
}

// The values of `drawn` classes change when a label is added, so their names stand for them.
std::string FormatClassValues(const LabelClass& entry, const std::optional<LabelTable>& drawn) {
  if (!drawn) return FormatValues(entry.values);
  std::vector<std::string> names;
  for (const LabelClass& source : drawn->classes) {
    if (!std::ranges::contains(entry.values, source.values[0])) continue;
    // A name that is a number would be read as a value.
    names.push_back(ParseNumber<double>(source.name) ? source.values[0].ToString()
                                                     : FormatText(source.name));
  }
  return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string FormatTable(const LabelTable& table, const std::optional<LabelTable>& drawn = {}) {
  std::string text = "classes:";
  for (const LabelClass& entry : table.classes) {
    text += fmt::format("\n  {}: {}", FormatText(entry.name), FormatClassValues(entry, drawn));
  }
  return text + FormatIgnore(table.ignore);
}

class AmbiguityChecker {
 public:
  AmbiguityChecker(const LabelTable& table, const MaskSurvey& survey,
                   const DeclaredLabels& declared, const LabelHints& hints)
      : table_(table), survey_(survey), declared_(declared), hints_(hints) {}

  void CheckNames() const {
    std::map<std::string, int> indices;  // By NameKey, in `merged`.
    LabelTable merged{.ignore = table_.ignore};
    LabelTable renamed = table_;
    std::string cause;
    for (LabelClass& entry : renamed.classes) {
      const auto [found, added] = indices.emplace(NameKey(entry.name), merged.size());
      if (added) {
        merged.classes.push_back(entry);
        continue;
      }
      LabelClass& first = merged.classes[found->second];
      if (cause.empty()) {
        cause = first.name == entry.name || first.name + kRepeatedNameSuffix == entry.name
                    ? fmt::format("has two classes named '{}'", first.name)
                    : fmt::format(
                          "has the classes '{}' and '{}', whose names differ only in "
                          "letter case or spacing",
                          first.name, entry.name);
        cause +=
            fmt::format(" (mask values {} and {})", ToString(first.values), ToString(entry.values));
      }
      first.values.append_range(entry.values);
      if (entry.name == first.name + kRepeatedNameSuffix) entry.name = first.name;
      entry.name += fmt::format(" ({})", entry.values[0].ToString());
    }
    if (cause.empty()) return;
    if (hints_.legend) cause += " in " + hints_.legend->file.string();
    Fail(cause, {"# They are one class.\n" + FormatTable(merged, hints_.drawn),
                 "# They are different classes.\n" + FormatTable(renamed, hints_.drawn)});
  }

  // Value 0 is a class by default, but nothing names it.
  void CheckZero() const {
    const auto lookup = table_.Lookup();
    const ValueUses& uses = survey_.values(table_.reading);
    if (!lookup.contains(kBlack) || !uses.contains(kBlack)) return;
    const Label label = lookup.at(kBlack);
    if (label == kIgnoreLabel || IsNamed(table_.classes[label].name)) return;
    std::set<Label> others;
    for (const auto& [value, use] : uses) {
      if (lookup.contains(value)) others.insert(lookup.at(value));
    }
    others.erase(label);
    others.erase(kIgnoreLabel);
    if (others.size() < 2) return;  // Without 0, there would be nothing to tell apart.

    const bool no_data = uses.at(kBlack).no_data_pixels > 0;
    if (!no_data && !AreScribbles(table_, label, survey_)) return;
    std::vector<MaskValue> ignored = table_.ignore;
    ignored.insert(ignored.begin(), kBlack);
    Fail(no_data ? "has masks that declare 0 as no-data, which may be unlabeled or background"
                 : "has masks whose labels are thin strokes, like scribbles, so 0 may be unlabeled "
                   "and not background",
         {"# 0 is unlabeled: it is neither learned nor scored." + FormatIgnore(ignored),
          "# 0 is a class.\n" + FormatTable(table_)});
  }

  // One mask's no-data value is a plain value in another.
  void CheckNoDataConflicts() const {
    for (const MaskValue value : survey_.ListNoData(table_.reading)) {
      const ValueUse& use = survey_.values(table_.reading).at(value);
      if (use.no_data_pixels == use.pixels || value == kWhite || value == kNoData ||
          !std::ranges::contains(table_.ignore, value) ||
          std::ranges::contains(declared_.ignore.values, value)) {
        continue;
      }
      LabelTable with_class = table_;
      std::erase(with_class.ignore, value);
      const auto next = std::ranges::find_if(
          with_class.classes, [&](const LabelClass& entry) { return entry.values[0] > value; });
      with_class.classes.insert(next, {.name = "class_" + value.ToString(), .values = {value}});
      Fail(fmt::format("holds {} as no-data in {}, but not as no-data in {}", value.ToString(),
                       FindMask(value, true), FindMask(value, false)),
           {"# It is no-data in all masks." + FormatIgnore(table_.ignore),
            "# It is a class in all masks.\n" + FormatTable(with_class)});
    }
  }

 private:
  [[nodiscard]] bool IsNamed(const std::string& name) const {
    if (hints_.legend &&
        std::ranges::contains(hints_.legend->entries, name, &Legend::Entry::name)) {
      return true;
    }
    // "background" is added to a list that lacks it.
    return name != "class_0" && !(hints_.legend && name == "background");
  }

  [[nodiscard]] std::string FindMask(MaskValue value, bool no_data) const {
    const auto holds = [&](const Example& example) {
      return std::ranges::any_of(example.mask.entries, [&](const MaskSummary::Entry& entry) {
        return entry.Read(table_.reading) == value && entry.no_data == no_data;
      });
    };
    return std::ranges::find_if(survey_.examples, holds)->files.mask.filename().string();
  }

  [[noreturn]] void Fail(std::string cause, std::vector<std::string> readings) const {
    for (std::string& reading : readings) reading.insert(0, declared_.layout_yaml);
    throw AmbiguityError(declared_.root, std::move(cause), readings);
  }

  const LabelTable& table_;
  const MaskSurvey& survey_;
  const DeclaredLabels& declared_;
  const LabelHints& hints_;
};

}  // namespace

void RequireUnambiguousLabels(const LabelTable& table, const MaskSurvey& survey,
                              const DeclaredLabels& declared, const LabelHints& hints) {
  const AmbiguityChecker checker(table, survey, declared, hints);
  checker.CheckNames();
  if (hints.drawn || !declared.classes.empty()) return;
  checker.CheckNoDataConflicts();
  checker.CheckZero();
}

}  // namespace fcnseg
