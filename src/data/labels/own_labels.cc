#include "data/labels/own_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "data/labels/colours.h"
#include "data/labels/levels.h"
#include "data/labels/value_inference.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

std::optional<LabelTable> FromKnown(KnownDataset dataset, bool stated, const MaskSurvey& survey) {
  const int highest = survey.HighestNumber();
  if (dataset == KnownDataset::kContext && highest >= LabelsOf(dataset).size()) {
    dataset = KnownDataset::kContextIds;
  }
  LabelTable table = FitReading(WithDefaultVoid(LabelsOf(dataset)), survey);
  // People keep a public set's file names for labels of their own, which are mostly binary.
  const bool certain = stated || dataset == KnownDataset::kCityscapes ||
                       dataset == KnownDataset::kCityscapesIds || survey.has_rgb_colours;
  bool plausible = highest > 1;
  if (dataset == KnownDataset::kCamVid) plausible = highest == table.size();
  if (dataset == KnownDataset::kVoc) {
    plausible = highest > 0 && (survey.numbers.contains(kWhite) || highest >= 15);
  }
  if ((!certain && !plausible) || !survey.Fits(table, 0.5)) return std::nullopt;
  return table;
}

void AddValue(const std::string& name, MaskValue value, LabelTable& table) {
  // Any other name that is listed twice stays two classes, for RequireUnambiguousLabels to report.
  auto entry = NamesBackground(name) || NamesVoid(name)
                   ? std::ranges::find(table.classes, name, &LabelClass::name)
                   : table.classes.end();
  if (entry == table.classes.end()) entry = table.classes.insert(entry, {.name = name});
  entry->values.push_back(value);
}

// A legend that has colours and numbers is read by whichever the masks hold.
bool GoesByColour(const Legend& legend, const MaskSurvey& survey) {
  if (!legend.entries[0].colour) return false;
  std::set<MaskValue> colours = {kBlack};
  for (const Legend::Entry& entry : legend.entries) colours.emplace(entry.colour.value_or(Rgb{}));
  return survey.has_rgb_colours || !survey.paints.empty() || survey.palettes_disagree ||
         std::ranges::all_of(survey.colours,
                             [&](auto& use) { return colours.contains(use.first); });
}

LabelTable ByValues(const Legend& legend, bool by_colour, const MaskSurvey& survey,
                    Observer& observer) {
  LabelTable table{.reading = by_colour ? MaskReading::kColours : MaskReading::kNumbers};
  for (const auto& [name, number, colour] : legend.entries) {
    AddValue(name, by_colour ? MaskValue(colour.value_or(Rgb{})) : MaskValue(number.value_or(0)),
             table);
  }
  const bool has_black =
      survey.values(table.reading).contains(kBlack) || survey.black_and_white ||
      (!survey.paints.empty() && Distance(survey.paints[0].colour(), {}) <= kLossyNoise);
  if (has_black && !table.Lookup().contains(kBlack) &&
      std::ranges::none_of(table.Names(), NamesBackground)) {
    table.classes.insert(table.classes.begin(), {.name = "background", .values = {kBlack}});
    observer.Note(
        fmt::format("{} does not list 0, which is taken for background. If it is void, write "
                    "'ignore: [0]' in dataset.yaml.",
                    legend.file.string()));
  }
  return table;
}

// Names in the order of their numbers, from 0 or, if the masks need one more, from 1.
LabelTable ByOrder(const Legend& legend, const MaskSurvey& survey, bool ignores_zero,
                   Observer& observer) {
  ValueRequest request{.file = legend.file};
  std::vector<std::string>& names = request.names;
  for (const Legend::Entry& entry : legend.entries) names.push_back(entry.name);
  if (names[0] == "__ignore__" && !legend.entries[0].number) names.erase(names.begin());
  const bool one_short = names.size() <= 1 || survey.HighestNumber() == std::ssize(names);
  if (one_short && !legend.entries[0].number && std::ranges::none_of(names, NamesBackground)) {
    if (survey.numbers.contains(kBlack) || survey.black_and_white ||
        (names.size() == 1 && survey.FindSoleLabel(survey.default_reading))) {
      names.insert(names.begin(), "background");
    } else {
      request.ignore = {kBlack};
    }
  } else if (one_short && ignores_zero && !legend.entries[0].number) {
    request.ignore = {kBlack};
  }
  if (!survey.has_rgb_colours) return InferFromValues(survey, request, observer);
  // They may have been drawn in PASCAL VOC's colours.
  LabelTable table = NumberedClasses(static_cast<int>(names.size()));
  for (int i = 0; i < table.size(); ++i) table.classes[i].name = names[i];
  return table;
}

// A class named "unlabelled" that covers most of the pixels is the background.
void IgnoreVoidClasses(const MaskSurvey& survey, LabelTable& table, Observer& observer) {
  const ValueUses& uses = survey.values(table.reading);
  std::int64_t all = 0;
  for (const auto& [value, use] : uses) all += use.pixels;
  for (const LabelClass& entry : std::vector(table.classes)) {
    if (!NamesVoid(entry.name) || table.size() <= 2) continue;
    const auto use = uses.find(entry.values[0]);
    const bool is_background = use != uses.end() && 2 * use->second.pixels > all &&
                               std::ranges::none_of(table.Names(), NamesBackground);
    if (is_background) continue;
    observer.Note(fmt::format("'{}' is void: it is neither learned nor scored.", entry.name));
    Ignore(entry.values, table);
  }
}

LabelTable FromLegend(const Legend& legend, const MaskSurvey& survey, bool ignores_zero,
                      Observer& observer) {
  const bool by_colour = GoesByColour(legend, survey);
  bool counts_up = true;
  for (int i = 0; i < std::ssize(legend.entries); ++i) {
    counts_up = counts_up && legend.entries[i].number.value_or(i) == i;
  }
  LabelTable table = by_colour || !counts_up ? ByValues(legend, by_colour, survey, observer)
                                             : ByOrder(legend, survey, ignores_zero, observer);
  RequireDistinctValues(table, legend.file);
  ChooseColours(survey, table);
  for (LabelClass& entry : table.classes) {
    const auto listed = std::ranges::find(legend.entries, entry.name, &Legend::Entry::name);
    if (listed != legend.entries.end()) entry.colour = listed->colour.value_or(entry.colour);
  }
  table = WithDefaultVoid(ExtendLevels(FitReading(std::move(table), survey), survey));
  IgnoreVoidClasses(survey, table, observer);
  return table;
}

LabelTable FromMetadata(LabelTable table, const MaskSurvey& survey) {
  // Binary masks often hold 255 for the declared value 1.
  if (survey.black_and_white && table.size() == 2 && !table.Lookup().contains(kWhite)) {
    for (LabelClass& entry : table.classes) {
      std::ranges::replace(entry.values, MaskValue(std::uint16_t{1}), kWhite);
    }
  }
  ChooseColours(survey, table);
  return WithDefaultVoid(FitReading(std::move(table), survey));
}

}  // namespace

std::optional<LabelTable> OwnLabels(const LabelHints& hints, const MaskSurvey& survey,
                                    bool ignores_zero, Observer& observer) {
  if (hints.drawn) return hints.drawn;
  if (hints.metadata) return FromMetadata(*hints.metadata, survey);
  std::optional<LabelTable> known =
      hints.known ? FromKnown(*hints.known, hints.stated, survey) : std::nullopt;
  if (!hints.legend) return known;
  const Legend& legend = *hints.legend;
  if (legend.tentative && known && hints.known != KnownDataset::kVoc) return known;
  const bool gives_colours = legend.entries[0].colour.has_value();
  bool fits = !legend.tentative && (gives_colours || !survey.has_rgb_colours);
  try {
    Observer silent;
    fits = fits || survey.Fits(FromLegend(legend, survey, ignores_zero, silent), 0.9);
  } catch (const Error&) {
    fits = false;
  }
  if (!fits) {
    observer.Warn(
        fmt::format("{} does not fit the masks' values, and is not used.", legend.file.string()));
    return known;
  }
  observer.Note(fmt::format("Classes are named from {}.", legend.file.string()));
  return FromLegend(legend, survey, ignores_zero, observer);
}

LabelTable WithDefaultVoid(LabelTable table) {
  if (table.reading == MaskReading::kNearest || table.reading == MaskReading::kTwoLevel) {
    return table;
  }
  const auto lookup = table.Lookup();
  for (const MaskValue value : {kWhite, kNoData}) {
    if (!lookup.contains(value)) table.ignore.push_back(value);
  }
  return table;
}

LabelTable AssignNoDataToBackground(LabelTable table, const MaskSurvey& survey,
                                    std::span<const MaskValue> ignored, Observer& observer) {
  const std::optional<MaskValue> sole_label = survey.FindSoleLabel(table.reading);
  if (table.size() != 2 || !sole_label || sole_label == kBlack) return table;
  const auto lookup = table.Lookup();
  const auto foreground = lookup.find(*sole_label);
  if (foreground == lookup.end() || foreground->second == kIgnoreLabel) return table;
  LabelClass& background = table.classes[1 - foreground->second];
  if (!std::ranges::contains(background.values, kBlack)) return table;
  for (const MaskValue value : survey.ListNoData(table.reading)) {
    const bool is_class = lookup.contains(value) && lookup.at(value) != kIgnoreLabel;
    if (is_class || std::ranges::contains(ignored, value)) continue;
    std::erase(table.ignore, value);
    // First, so that `predict --values data` writes it and its masks can join these.
    background.values.insert(background.values.begin(), value);
    observer.Note(fmt::format("Masks hold only {} and no-data, so no-data is the class '{}'.",
                              sole_label->ToString(), background.name));
  }
  return table;
}

void Ignore(std::span<const MaskValue> values, LabelTable& table) {
  for (const MaskValue value : values) {
    for (LabelClass& entry : table.classes) std::erase(entry.values, value);
    if (!std::ranges::contains(table.ignore, value)) table.ignore.push_back(value);
  }
  std::erase_if(table.classes, [](const LabelClass& entry) { return entry.values.empty(); });
}

void ChooseColours(const MaskSurvey& survey, LabelTable& table) {
  std::set<Rgb> distinct;
  bool coloured = false;
  for (LabelClass& entry : table.classes) {
    const MaskValue value = entry.values[0];
    const auto in_palette = survey.palette.find(value);
    const bool indexed =
        table.reading == MaskReading::kNumbers && in_palette != survey.palette.end();
    entry.colour = (indexed ? in_palette->second : value).colour();
    coloured = coloured || (MaskValue(entry.colour).is_colour() &&
                            Distance(entry.colour, {}) >= 2 * kLossyNoise);
    distinct.insert(entry.colour);
  }
  if (coloured && std::ssize(distinct) == table.size()) return;
  for (int i = 0; i < table.size(); ++i) table.classes[i].colour = DefaultColour(i);
}

void RequireDistinctValues(const LabelTable& table, const std::filesystem::path& file) {
  std::map<MaskValue, std::string> owners;
  const auto claim = [&](MaskValue value, const std::string& owner) {
    const std::string& first = owners.emplace(value, owner).first->second;
    if (first == owner) return;
    throw Error(
        {file,
         fmt::format("gives the value {} to both '{}' and '{}'", value.ToString(), first, owner),
         "Give each value one meaning."});
  };
  for (const LabelClass& entry : table.classes) {
    for (const MaskValue value : entry.values) claim(value, entry.name);
  }
  for (const MaskValue value : table.ignore) claim(value, "ignore");
}

}  // namespace fcnseg
