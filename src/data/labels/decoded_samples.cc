#include "data/labels/decoded_samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

namespace fcnseg {
namespace {

// Each of these converts `table` and returns true if its kind of mask is among the examples.

bool ConvertInversion(const MaskSurvey& survey, LabelTable& table) {
  const auto is_inverted = [&](const Example& e) { return WasReadInverted(table, e.mask); };
  const auto inverted = std::ranges::find_if(survey.examples, is_inverted);
  if (inverted == survey.examples.end()) return false;
  if (!std::ranges::all_of(survey.examples, is_inverted)) {
    throw Error(
        {inverted->files.mask,
         "displays 0 as white, unlike other masks, and the model's training read such masks "
         "inverted",
         "Train the model again, or save all masks with 0 as black."});
  }
  const auto invert = [](std::vector<MaskValue>& values) {
    for (MaskValue& value : values) {
      if (value <= kWhite) value = MaskValue(static_cast<std::uint16_t>(255 - value.number()));
    }
  };
  for (LabelClass& entry : table.classes) invert(entry.values);
  invert(table.ignore);
  return true;
}

bool ConvertScaling(const MaskSurvey& survey, LabelTable& table) {
  const auto scaled = std::ranges::find_if(survey.examples, [](const Example& example) {
    return example.mask.encoding.bit_depth > 1 && example.mask.encoding.bit_depth < 8;
  });
  if (scaled == survey.examples.end() || table.reading != MaskReading::kNumbers) return false;
  // The last class of a model that was trained on such masks has one of the scaled values.
  const MaskEncoding& encoding = scaled->mask.encoding;
  const auto is_scaled = [&](MaskValue value) {
    return value <= kWhite &&
           encoding.Unscale(value.number()) != encoding.Unscale(value.number() + 1);
  };
  if (std::ranges::none_of(table.classes.back().values, is_scaled)) return false;
  table.reading = MaskReading::kColours;
  return true;
}

bool ConvertNoData(const MaskSurvey& survey, LabelTable& table) {
  const auto declaring = std::ranges::find_if(survey.examples, [](const Example& example) {
    return example.mask.encoding.signed_or_float && example.mask.encoding.no_data == 0U;
  });
  if (declaring == survey.examples.end()) return false;
  // With one other value, ignoring no-data leaves one class, on which no model was trained.
  const bool sole_label = survey.FindSoleLabel(table.reading).has_value();
  if (sole_label && std::ranges::contains(table.ignore, kNoData)) return false;
  const auto lookup = table.Lookup();
  if (!lookup.contains(kNoData)) return false;
  for (LabelClass& entry : table.classes) std::erase(entry.values, kBlack);
  const Label label = lookup.at(kNoData);
  (label == kIgnoreLabel ? table.ignore : table.classes[label].values).push_back(kBlack);
  return true;
}

}  // namespace

bool WasReadInverted(const LabelTable& model, const MaskSummary& mask) {
  // Inverted class numbers run down from 255, so a table that counts from 0 is from other masks.
  if (!model.decoded_samples || model.CountsFromZero()) return false;
  const MaskEncoding::Inversion inversion = mask.encoding.inversion;
  return inversion == MaskEncoding::Inversion::kMinIsWhite ||
         (inversion == MaskEncoding::Inversion::kPalette && model.reading != MaskReading::kNumbers);
}

std::optional<LabelTable> ConvertDecodedSamples(const LabelTable& model, const MaskSurvey& survey,
                                                std::span<const MaskValue> ignored,
                                                Observer& observer) {
  if (!model.decoded_samples) return std::nullopt;
  LabelTable table = model;
  std::string_view conversion;
  if (ConvertScaling(survey, table)) conversion = "scaled samples of fewer than 8 bits to 0 to 255";
  if (ConvertInversion(survey, table)) conversion = "inverted masks that display 0 as white";
  if (ConvertNoData(survey, table)) conversion = "read a no-data value of 0 as 65535";
  // Those that the model ignores too were declared for its training, as decoded samples.
  std::ranges::copy_if(ignored, std::back_inserter(table.ignore), [&](MaskValue value) {
    return !std::ranges::contains(model.ignore, value);
  });
  if (conversion.empty() || !survey.Fits(table, 1)) return std::nullopt;
  observer.Warn(fmt::format(
      "The version of fcnseg that trained this model {}, and these masks are read in the same way. "
      "Its classes may differ from those that `fcnseg check` lists: train it again to use those.",
      conversion));
  return table;
}

}  // namespace fcnseg
