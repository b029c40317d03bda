#include "data/labels/levels.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "data/labels/colours.h"

namespace fcnseg {
namespace {

using Group = std::vector<MaskValue>;

constexpr std::size_t kMaxValueCount = 256;

int MeasureGap(MaskValue a, MaskValue b) {
  if (a.is_colour() || b.is_colour()) return Distance(a.colour(), b.colour());
  return std::abs(a.number() - b.number());
}

// Whether the value is neither a plausible class number nor void.
bool IsDisplayLevel(MaskValue value) {
  return value != kWhite && value != kNoData && MeasureGap(value, kBlack) >= 2 * kVisibleGap;
}

bool ReadsLevels(const MaskSurvey& survey, MaskReading reading) {
  const bool indexed = reading == MaskReading::kNumbers && !survey.palette.empty();
  return (reading == MaskReading::kNumbers || reading == MaskReading::kColours) && !indexed &&
         survey.values(reading).size() <= kMaxValueCount;
}

std::int64_t SumPixels(const ValueUses& uses) {
  std::int64_t pixel_count = 0;
  for (const auto& [value, use] : uses) pixel_count += use.pixels;
  return pixel_count;
}

enum class Relation : std::uint8_t { kVariant, kStray, kDistinct, kTooClose };

// What `value` is to `level`, the nearest one.
Relation ClassifyValue(MaskValue value, const ValueUse& use, MaskValue level,
                       std::int64_t total_pixel_count) {
  constexpr std::int64_t kMaxIsolatedPixelCount = 8;
  const int gap = MeasureGap(value, level);
  const bool may_be_number = MeasureGap(value, kBlack) < kVisibleGap;
  if (gap <= kMaxRoundingError && !may_be_number) return Relation::kVariant;
  // A value that looks like a level was not chosen for a class, so more pixels of it are strays.
  const bool stray =
      gap < kVisibleGap && !may_be_number
          ? 200 * use.pixels < total_pixel_count
          : use.pixels <= kMaxIsolatedPixelCount && 1000 * use.pixels < total_pixel_count;
  if (stray && !use.solid) return Relation::kStray;
  return gap < kVisibleGap ? Relation::kTooClose : Relation::kDistinct;
}

// Two values that fill areas in one mask are two classes, unless they are the roundings of one of
// `level_count` evenly spaced grays.
bool IsOneClass(const Group& group, std::size_t level_count, const MaskSurvey& survey,
                MaskReading reading) {
  const auto holds_several = [&](const Example& example) {
    return std::ranges::count_if(example.mask.entries, [&](const MaskSummary::Entry& entry) {
             return entry.solid && std::ranges::contains(group, entry.Read(reading));
           }) > 1;
  };
  if (group.size() == 1 || std::ranges::none_of(survey.examples, holds_several)) return true;
  const double spacing =
      (group[0] > kWhite ? 65535.0 : 255.0) / static_cast<double>(level_count - 1);
  return std::ranges::all_of(group, [&](MaskValue value) {
    return !value.is_colour() && std::abs(std::remainder(value.number(), spacing)) <= 1;
  });
}

}  // namespace

std::optional<Levels> FindLevels(const MaskSurvey& survey, MaskReading reading,
                                 std::span<const MaskValue> ignored) {
  if (!ReadsLevels(survey, reading)) return std::nullopt;
  const ValueUses& uses = survey.values(reading);
  auto values = std::ranges::to<std::vector>(std::views::keys(uses));
  std::erase_if(values, [&](MaskValue value) { return std::ranges::contains(ignored, value); });
  // Among 8-bit values, 65535 is void.
  if (std::ranges::count_if(values, [](MaskValue v) { return !v.is_colour() && v > kWhite; }) ==
      1) {
    std::erase(values, kNoData);
  }
  if (std::ranges::none_of(values, IsDisplayLevel)) return std::nullopt;
  std::ranges::stable_sort(values, std::greater(), [&](MaskValue v) { return uses.at(v).pixels; });

  const std::int64_t total_pixel_count = SumPixels(uses);
  Levels levels{.groups = {{values[0]}}};
  for (const MaskValue value : std::views::drop(values, 1)) {
    Group& nearest = *std::ranges::min_element(
        levels.groups, {}, [&](const Group& group) { return MeasureGap(value, group[0]); });
    switch (ClassifyValue(value, uses.at(value), nearest[0], total_pixel_count)) {
      case Relation::kVariant:
        nearest.push_back(value);
        break;
      case Relation::kStray:
        levels.strays.push_back(value);
        break;
      case Relation::kDistinct:
        levels.groups.push_back({value});
        break;
      case Relation::kTooClose:
        return std::nullopt;
    }
  }
  const std::size_t level_count = levels.groups.size();
  if (level_count < 2 || level_count == values.size() ||
      !std::ranges::all_of(
          levels.groups,
          [&](const Group& group) { return IsOneClass(group, level_count, survey, reading); })) {
    return std::nullopt;
  }
  std::ranges::sort(levels.groups);
  std::ranges::sort(levels.strays);
  return levels;
}

LabelTable ExtendLevels(LabelTable table, const MaskSurvey& survey) {
  const auto has_values = [](const LabelClass& entry) { return !entry.values.empty(); };
  if (!ReadsLevels(survey, table.reading) || table.classes.size() > kMaxValueCount ||
      !std::ranges::all_of(table.classes, has_values)) {
    return table;
  }
  for (const LabelClass& a : table.classes) {
    for (const LabelClass& b : table.classes) {
      if (&a != &b && MeasureGap(a.values[0], b.values[0]) < kVisibleGap) return table;
    }
  }
  const ValueUses& uses = survey.values(table.reading);
  const std::int64_t total_pixel_count = SumPixels(uses);
  const auto lookup = table.Lookup();
  for (const auto& [value, use] : uses) {
    if (lookup.contains(value) || use.no_data_pixels > 0 || value == kNoData) continue;
    LabelClass& nearest = *std::ranges::min_element(
        table.classes, {}, [&](const LabelClass& c) { return MeasureGap(value, c.values[0]); });
    const Relation relation = ClassifyValue(value, use, nearest.values[0], total_pixel_count);
    if (relation == Relation::kVariant) nearest.values.push_back(value);
    if (relation == Relation::kStray) table.ignore.push_back(value);
  }
  return table;
}

}  // namespace fcnseg
