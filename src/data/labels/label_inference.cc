#include "data/labels/label_inference.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "data/labels/ambiguities.h"
#include "data/labels/own_labels.h"
#include "data/labels/value_inference.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

// Records what became of the data's own classes, so that other data can be read by their names.
void AddAliases(const LabelTable& own, LabelTable& table) {
  const auto lookup = table.Lookup();
  for (const LabelClass& entry : own.classes) {
    const auto found = lookup.find(entry.values[0]);
    if (found != lookup.end() &&
        !std::ranges::contains(table.classes, entry.name, &LabelClass::name))
      table.aliases[entry.name] = found->second;
  }
}

LabelTable FromDeclaredValues(const DeclaredLabels& declared, const MaskSurvey& survey,
                              const std::optional<LabelTable>& own) {
  LabelTable table{.ignore = Resolve(declared.ignore, declared.file, survey, own)};
  bool by_names = false;
  for (const DeclaredClass& entry : declared.classes) {
    table.classes.push_back(
        {.name = entry.name, .values = Resolve(entry.values, declared.file, survey, own)});
    by_names = by_names || !entry.values.names.empty();
  }
  RequireDistinctValues(table, declared.file);
  if (own && by_names) {
    // With the data's own names come its void and its way of reading.
    table.reading = own->reading;
    const auto lookup = table.Lookup();
    std::ranges::copy_if(own->ignore, std::back_inserter(table.ignore),
                         [&](MaskValue v) { return !lookup.contains(v); });
  }
  ChooseColours(survey, table);
  return FitReading(std::move(table), survey);
}

// Where the data's values are no plain numbers, bare names pick its classes or rename them in
// order.
std::optional<DeclaredLabels> AsOwnClasses(DeclaredLabels declared, const LabelTable& own,
                                           bool drawn) {
  const auto is_own = [&](const DeclaredClass& entry) { return own.Find(entry.name).has_value(); };
  const bool picks = std::ranges::all_of(declared.classes, is_own);
  if (!drawn && (!picks || own.CountsFromZero())) return std::nullopt;
  std::vector<DeclaredClass>& classes = declared.classes;
  const bool lacks_background = std::ranges::none_of(classes, [&](const DeclaredClass& entry) {
    return own.Find(entry.name) == own.Find("background");
  });
  if (drawn && lacks_background && (picks || std::ssize(classes) < own.size())) {
    classes.insert(classes.begin(), {"background"});
  }
  const bool renames =
      std::ssize(classes) == own.size() && std::none_of(classes.begin() + 1, classes.end(), is_own);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    classes[i].values.names = {renames ? own.classes[i].name : classes[i].name};
  }
  return declared;
}

LabelTable Choose(const MaskSurvey& survey, const DeclaredLabels& declared,
                  const std::optional<LabelTable>& own, bool drawn, Observer& observer) {
  if (declared.has_values()) return FromDeclaredValues(declared, survey, own);
  ValueRequest request{.file = declared.file,
                       .ignore = Resolve(declared.ignore, declared.file, survey, own)};
  if (own && declared.classes.empty()) {
    LabelTable table = *own;
    Ignore(request.ignore, table);
    return table;
  }
  if (const auto picked = own ? AsOwnClasses(declared, *own, drawn) : std::nullopt) {
    return FromDeclaredValues(*picked, survey, own);
  }
  for (const DeclaredClass& entry : declared.classes) request.names.push_back(entry.name);
  LabelTable table = InferFromValues(survey, request, observer);
  ChooseColours(survey, table);
  return table;
}

}  // namespace

std::vector<MaskValue> Resolve(const DeclaredValues& declared, const std::filesystem::path& file,
                               const MaskSurvey& survey, const std::optional<LabelTable>& own) {
  if (declared.as_colour && survey.has_rgb_colours) return {MaskValue(*declared.as_colour)};
  std::vector<MaskValue> values = declared.values;
  for (const std::string& name : declared.names) {
    const std::optional<Label> found = own ? own->Find(name) : std::nullopt;
    if (!own || !found) {
      throw Error(
          {file,
           fmt::format("'{}' is not a mask value{}", name,
                       own ? ", nor one of the data's classes: " + Listed(own->Names(), 30) : ""),
           kValueRemedy});
    }
    std::ranges::copy(own->classes[*found].values, std::back_inserter(values));
  }
  return values;
}

LabelTable InferDefaultLabels(const MaskSurvey& survey, const DeclaredLabels& declared,
                              const LabelHints& hints, Observer& observer) {
  std::optional<LabelTable> own;
  try {
    Observer silent;
    own = OwnLabels(hints, survey, std::ranges::contains(declared.ignore.values, kBlack),
                    declared.classes.empty() ? observer : silent);
  } catch (const Error&) {
    if (declared.classes.empty()) throw;
  }
  LabelTable table =
      WithDefaultVoid(Choose(survey, declared, own, hints.drawn.has_value(), observer));
  table = AssignNoDataToBackground(std::move(table), survey, declared.ignore.values, observer);
  const auto lookup = table.Lookup();
  std::ranges::copy_if(survey.ListNoData(table.reading), std::back_inserter(table.ignore),
                       [&](MaskValue value) { return !lookup.contains(value); });
  if (own) AddAliases(*own, table);
  return table;
}

LabelTable InferLabels(const MaskSurvey& survey, const DeclaredLabels& declared,
                       const LabelHints& hints, Observer& observer) {
  LabelTable table = InferDefaultLabels(survey, declared, hints, observer);
  RequireUnambiguousLabels(table, survey, declared, hints);
  return table;
}

LabelTable KeepOnly(const LabelTable& table, std::span<const std::string> names) {
  LabelTable kept{.classes = {{.name = "background"}},
                  .ignore = table.ignore,
                  .reading = table.reading,
                  .rest_is_background = true};
  std::vector<Label> places(table.size(), 0);
  for (const std::string& name : names) {
    const std::optional<Label> found = table.Find(name);
    if (!found || *found == kIgnoreLabel) {
      throw OptionError(
          {.cause = fmt::format("--only names '{}', which is not a class of the data", name),
           .remedy = fmt::format("The classes are {}.", Listed(table.Names(), 200))});
    }
    if (places[*found] != 0 || NamesBackground(name)) continue;
    places[*found] = static_cast<Label>(kept.size());
    kept.classes.push_back(table.classes[*found]);
    if (kept.classes.back().colour == Rgb{}) kept.classes.back().colour = kWhite.colour();
  }
  for (int i = 0; i < table.size(); ++i) {
    if (places[i] == 0) {
      std::ranges::copy(table.classes[i].values, std::back_inserter(kept.classes[0].values));
    }
  }
  for (const auto& [name, label] : table.aliases) {
    kept.aliases[name] = label == kIgnoreLabel ? label : places[label];
  }
  return kept;
}

}  // namespace fcnseg
