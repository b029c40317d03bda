#include "data/labels/mask_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "data/labels/colours.h"
#include "data/labels/snapping.h"

namespace fcnseg {
namespace {

ClassPixels WithoutZeros(const std::map<Label, std::int64_t>& counts) {
  ClassPixels pixels;
  std::ranges::copy_if(counts, std::back_inserter(pixels),
                       [](auto& entry) { return entry.second > 0; });
  return pixels;
}

}  // namespace

Label Labeller::Find(MaskValue value) const {
  const auto found = lookup_.find(value);
  return found == lookup_.end() ? kIgnoreLabel : found->second;
}

std::optional<Problem> Labeller::Fault(const MaskSummary& summary) const {
  const bool nearest = reading_ == MaskReading::kNearest;
  const bool two_level = reading_ == MaskReading::kTwoLevel;
  if (two_level && summary.two_level) return std::nullopt;
  if (summary.photographic && (summary.partial || summary.lossy || nearest || two_level)) {
    return Problem{.cause = "has continuous tones, like a photo and unlike a mask",
                   .remedy = "Save masks as PNG files of class numbers or flat colours."};
  }
  if (summary.lossy && !nearest && !two_level) {
    return Problem{
        .cause = "is lossy (JPEG or WebP), which only a few clearly different colours survive",
        .remedy = "Export the masks again as PNG."};
  }
  if (two_level) {
    return Problem{.cause = "is not black and white, unlike the masks that set the classes",
                   .remedy = "Save it with 0 for black and 255 for white."};
  }

  std::set<MaskValue> unknown;
  const int noise = summary.lossy ? kLossyNoise : kLosslessNoise;
  for (const MaskSummary::Entry& entry : summary.entries) {
    const MaskValue value = entry.Read(reading_);
    const auto is_near = [&](const auto& known) {
      return Distance(known.first.colour(), value.colour()) <= noise;
    };
    const bool known =
        nearest ? !entry.solid || std::ranges::any_of(lookup_, is_near) : lookup_.contains(value);
    if (!known && !entry.no_data) unknown.insert(value);
  }
  if (unknown.empty() && (nearest || !summary.partial)) return std::nullopt;

  std::vector<MaskValue> known;
  for (const auto& [value, label] : lookup_) {
    if (label != kIgnoreLabel) known.push_back(value);
  }
  return Problem{
      .cause = fmt::format("holds the unknown label {}; the classes have the values {}",
                           ToString(std::vector(unknown.begin(), unknown.end())), ToString(known)),
      .remedy = "Correct the mask, or list the label under 'classes' or 'ignore' in dataset.yaml."};
}

std::optional<ClassPixels> Labeller::Count(const MaskSummary& summary) const {
  std::map<Label, std::int64_t> counts;
  if (reading_ == MaskReading::kTwoLevel) {
    counts[Find(kWhite)] += summary.white_pixels;
    counts[Find(kBlack)] += summary.pixels - summary.white_pixels;
    return WithoutZeros(counts);
  }
  if (summary.lossy || summary.partial) return std::nullopt;
  for (const MaskSummary::Entry& entry : summary.entries) {
    const auto found = lookup_.find(entry.Read(reading_));
    if (found == lookup_.end() && !entry.no_data) return std::nullopt;
    counts[found == lookup_.end() ? kIgnoreLabel : found->second] += entry.pixels;
  }
  return WithoutZeros(counts);
}

LabelMap Labeller::Apply(const Mask& mask) const {
  if (reading_ == MaskReading::kNearest) return SnapToColours(mask, lookup_);
  const std::array levels = {Find(kBlack), Find(kWhite)};
  LabelMap labels(mask.size());
  mask.ForEachRun([&](int x, int y, int length, std::uint32_t code) {
    const Label label = reading_ == MaskReading::kTwoLevel
                            ? levels[IsWhitish(mask.Colour(code)) ? 1 : 0]
                            : Find(ValueOf(mask, code, reading_));
    std::fill_n(labels.At(x, y), length, label);
  });
  return labels;
}

ClassPixels CountLabels(const LabelMap& labels) {
  std::map<Label, std::int64_t> counts;
  for (auto start = labels.values.begin(); start != labels.values.end();) {
    const auto end = std::find_if(start, labels.values.end(), [&](Label l) { return l != *start; });
    counts[*start] += end - start;
    start = end;
  }
  return WithoutZeros(counts);
}

}  // namespace fcnseg
