#include "data/labels/label_matching.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "data/labels/decoded_samples.h"
#include "data/labels/levels.h"
#include "data/labels/own_labels.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

// For each of the data's classes, the model's class, kIgnoreLabel, or nothing.
using Targets = std::vector<std::optional<Label>>;

bool HasMadeUpNames(const LabelTable& table) {
  return std::ranges::all_of(table.Names(), [](const std::string& name) {
    return name.starts_with("class_") || name == "background" || name == "foreground";
  });
}

// A model may have two classes of one name, which only their mask values tell apart.
std::optional<Label> FindClass(const LabelTable& model, const LabelClass& entry) {
  if (std::ranges::count(model.classes, entry.name, &LabelClass::name) <= 1) {
    return model.Find(entry.name);
  }
  for (int i = 0; i < model.size(); ++i) {
    const LabelClass& candidate = model.classes[i];
    if (candidate.name == entry.name && candidate.values == entry.values) {
      return static_cast<Label>(i);
    }
  }
  throw Error({.cause = fmt::format("the model has several classes named '{}', and none of them "
                                    "has the data's mask value {}",
                                    entry.name, ToString(entry.values)),
               .remedy = "Train a model on classes with distinct names."});
}

std::optional<Targets> ByName(const LabelTable& model, const LabelTable& local) {
  Targets targets;
  bool shared = false;
  for (const LabelClass& entry : local.classes) {
    const std::optional<Label> found = FindClass(model, entry);
    shared = shared || (found && !NamesBackground(entry.name));
    targets.push_back(found);
    if (!found && model.rest_is_background) targets.back() = 0;
    if (!found && NamesVoid(entry.name)) targets.back() = kIgnoreLabel;
  }
  return shared ? std::optional(targets) : std::nullopt;
}

// Some published models leave out the background, as on Pascal Context.
std::optional<Targets> ByPlace(const LabelTable& model, const LabelTable& local) {
  const bool skips = local.size() == model.size() + 1 && NamesBackground(local.classes[0].name) &&
                     !NamesBackground(model.classes[0].name);
  if (local.size() != model.size() && !skips) return std::nullopt;
  Targets targets;
  if (skips) targets.emplace_back(kIgnoreLabel);
  for (int i = 0; i < model.size(); ++i) targets.emplace_back(static_cast<Label>(i));
  if (local.size() == 2 && NamesBackground(local.classes[1].name)) std::ranges::reverse(targets);
  return targets;
}

// Whether the model's own values say the same, as on the data that it was trained on.
bool Agrees(const LabelTable& model, const LabelTable& local, const Targets& targets) {
  const auto lookup = model.Lookup();
  for (int i = 0; i < local.size(); ++i) {
    for (const MaskValue value : local.classes[i].values) {
      const auto found = lookup.find(value);
      if (targets[i] != (found == lookup.end() ? std::nullopt : std::optional(found->second))) {
        return false;
      }
    }
  }
  return true;
}

LabelTable Redirect(LabelTable model, const LabelTable& local, const Targets& targets,
                    const MaskSurvey& survey) {
  for (LabelClass& entry : model.classes) entry.values.clear();
  model.ignore = local.ignore;
  model.reading = local.reading;
  const ValueUses& uses = survey.values(local.reading);
  for (int i = 0; i < local.size(); ++i) {
    for (const MaskValue value : local.classes[i].values) {
      if (const auto& target = targets[i]) {
        (*target == kIgnoreLabel ? model.ignore : model.classes[*target].values).push_back(value);
      } else if (uses.contains(value)) {
        const std::string& name = local.classes[i].name;
        throw Error(
            {*uses.at(value).first_file,
             fmt::format("holds the class '{}', which the model lacks; it has {}", name,
                         Listed(model.Names(), 12)),
             fmt::format("To score the rest, write 'ignore: [{}]' in dataset.yaml, or merge it "
                         "into another class there.",
                         value.is_colour() ? '"' + value.ToString() + '"' : value.ToString())});
      }
    }
  }
  return model;
}

LabelTable OwnValues(LabelTable model, const MaskSurvey& survey,
                     const std::vector<MaskValue>& ignored, Observer& observer) {
  const bool ignores_white = std::ranges::contains(model.ignore, kWhite);
  model = FitReading(std::move(model), survey);
  const bool reads_stored = survey.has_scaled_samples && model.reading == MaskReading::kNumbers;
  if (survey.black_and_white && survey.palette.empty() && !reads_stored && ignores_white &&
      !std::ranges::contains(ignored, kWhite)) {
    throw Error(
        {survey.examples[0].files.mask.parent_path(),
         "holds black-and-white masks, but the model's training ignored white (255)",
         fmt::format(
             "Say what 255 is in dataset.yaml: 'classes: {{{}: 0, {}: 255}}', or 'ignore: [255]'.",
             model.classes.front().name, model.classes.back().name)});
  }
  std::ranges::copy(ignored, std::back_inserter(model.ignore));
  model = WithDefaultVoid(ExtendLevels(FitReading(std::move(model), survey), survey));
  return AssignNoDataToBackground(std::move(model), survey, ignored, observer);
}

// The no-data values that are void although the model has a class for them: one that it merely
// numbered, and that the data does not name either.
std::vector<MaskValue> FindVoidNoData(const LabelTable& model, const MaskSurvey& survey,
                                      const std::optional<LabelTable>& own, Observer& observer) {
  if (survey.FindSoleLabel(model.reading)) return {};
  const auto find_class = [](const LabelTable& table, MaskValue value) {
    const auto found = std::ranges::find_if(table.classes, [&](const LabelClass& entry) {
      return std::ranges::contains(entry.values, value);
    });
    return found == table.classes.end() ? nullptr : &*found;
  };
  std::vector<MaskValue> values;
  for (const MaskValue value : survey.ListNoData(model.reading)) {
    const LabelClass* entry = find_class(model, value);
    if (value == kBlack || entry == nullptr || (own && find_class(*own, value) != nullptr))
      continue;
    const bool numbered = entry->name == "class_" + value.ToString();
    if (numbered) values.push_back(value);
    observer.Note(fmt::format("Masks declare {} as no-data, which is the model's class '{}': {}.",
                              value.ToString(), entry->name,
                              numbered ? "it is not scored" : "it is scored as that class"));
  }
  return values;
}

// Whether its values are the numbers from 0 in another order, as where `classes` reordered the
// labels of annotation files. Bare names give masks those numbers in their own order.
bool HasPermutedNumbers(const LabelTable& model) {
  const auto is_class_number = [&](const LabelClass& entry) {
    return entry.values.size() == 1 && entry.values[0].number() < model.size();
  };
  return std::ranges::all_of(model.classes, is_class_number) && !model.CountsFromZero();
}

// The model's own list of names, without values, says nothing new about these masks.
bool RepeatsModel(const DeclaredLabels& declared, const LabelTable& model) {
  return !declared.has_values() && !HasPermutedNumbers(model) &&
         std::ranges::equal(declared.classes, model.Names(), {}, &DeclaredClass::name);
}

bool SaysMore(const DeclaredLabels& declared, const LabelTable& model) {
  const auto is_known = [&](const DeclaredClass& entry) {
    return model.Find(entry.name).has_value();
  };
  return !RepeatsModel(declared, model) &&
         (HasMadeUpNames(model) || std::ranges::any_of(declared.classes, is_known));
}

// Has no value if the model's own values are to be used.
std::optional<Targets> FindTargets(const LabelTable& model, const LabelTable& local, bool drawn,
                                   Observer& observer) {
  if (auto targets = ByName(model, local)) return targets;
  const auto lookup = model.Lookup();
  const auto is_read = [&](const LabelClass& entry) { return lookup.contains(entry.values[0]); };
  if (HasMadeUpNames(model) && (drawn || !std::ranges::all_of(local.classes, is_read))) {
    if (auto targets = ByPlace(model, local)) {
      observer.Note("The model's classes have no names, and are taken to be the data's, in order.");
      return targets;
    }
  }
  // Drawn values follow from the names, so the model's own mean nothing there.
  if (!drawn) return std::nullopt;
  Targets targets(local.size(), model.rest_is_background ? std::optional<Label>(0) : std::nullopt);
  targets[0] = model.Find(local.classes[0].name).value_or(0);
  return targets;
}

}  // namespace

LabelTable TableForScoring(const LabelTable& model, const MaskSurvey& survey,
                           const DeclaredLabels& declared, const LabelHints& hints,
                           Observer& observer) {
  Observer silent;
  const bool overridden = declared.has_values() && declared.ignore.names.empty();
  const std::optional<LabelTable> own =
      overridden
          ? hints.drawn
          : OwnLabels(hints, survey, std::ranges::contains(declared.ignore.values, kBlack), silent);
  std::vector<MaskValue> ignored = Resolve(declared.ignore, declared.file, survey, own);
  if (auto converted = ConvertDecodedSamples(model, survey, ignored, observer)) return *converted;
  if (!declared.has_values()) ignored.append_range(FindVoidNoData(model, survey, own, observer));
  // An imported model knows nothing of masks, and its two classes may be black and white.
  const bool binary =
      model.size() == 2 && model.ignore.empty() && model.CountsFromZero() && survey.black_and_white;
  const bool drawn = hints.drawn.has_value();

  if (drawn || binary || (declared.classes.empty() ? own.has_value() : SaysMore(declared, model))) {
    const LabelTable local = InferDefaultLabels(survey, declared, hints, observer);
    const std::optional<Targets> targets = FindTargets(model, local, drawn, observer);
    if (targets && (drawn || !Agrees(model, local, *targets))) {
      return Redirect(model, local, *targets, survey);
    }
    if (targets || HasMadeUpNames(model)) {
      LabelTable table = model;
      const auto lookup = model.Lookup();
      std::ranges::copy_if(local.ignore, std::back_inserter(table.ignore),
                           [&](MaskValue v) { return !lookup.contains(v) && v != kWhite; });
      return OwnValues(std::move(table), survey, ignored, observer);
    }
  }
  if (!RepeatsModel(declared, model) && (own || !declared.classes.empty())) {
    observer.Warn(fmt::format(
        "{} names none of the model's classes ({}). Masks are read as they were in training.",
        declared.classes.empty() ? "The data" : declared.file.string(), Listed(model.Names())));
  }
  return OwnValues(model, survey, ignored, observer);
}

}  // namespace fcnseg
