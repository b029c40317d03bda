#include "data/scan.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/progress.h"
#include "base/text.h"
#include "data/gather.h"
#include "data/sample.h"

namespace fcnseg {
namespace {

// Gives a true fingerprint to each skimmed picture that may be a copy of another.
void SettleFingerprints(std::vector<Example>& examples, ParallelFor& parallel) {
  std::unordered_map<Fingerprint, int> counts;
  std::set<Size> decoded_sizes;
  for (const Example& example : examples) {
    ++counts[example.fingerprint];
    if (!example.skimmed) decoded_sizes.insert(example.size);
  }
  parallel(std::ssize(examples), [&](Index i, int /*worker*/) {
    Example& example = examples[i];
    if (!example.skimmed ||
        (counts.at(example.fingerprint) == 1 && !decoded_sizes.contains(example.size)))
      return;
    example.fingerprint = ReadImage(example.files).fingerprint;
    example.skimmed = false;
  });
}

// Where no mask shows a 0, what the masks hide may be the background and not a gap. That is the
// question that a no-data value of 0 raises, so they are read again as if they declared one.
void SettleHiddenPixels(std::vector<Example>& examples, bool skim, ParallelFor& parallel) {
  const auto shows_zero = [](const Example& example) {
    return std::ranges::contains(example.mask.entries, kBlack, &MaskSummary::Entry::colour) ||
           std::ranges::contains(example.mask.entries, MaskValue{0}, &MaskSummary::Entry::number);
  };
  if (std::ranges::any_of(examples, shows_zero)) return;
  parallel(std::ssize(examples), [&](Index i, int /*worker*/) {
    if (!examples[i].mask_hides_pixels) return;
    Pair pair = examples[i].files;
    pair.hidden_pixels_are_zero = true;
    Findings findings;
    std::optional<Example> example = Examine(std::move(pair), skim, findings);
    if (!example) throw Error(findings.errors.front());
    examples[i] = std::move(*example);
  });
}

// Infrared that is called alpha can be 0 over most of a tile, so the majority decides what it is.
void SettleSpareBands(std::vector<Example>& examples) {
  if (!std::ranges::all_of(examples, &Example::has_spare_band) ||
      2 * std::ranges::count_if(examples, &Example::spare_band_is_data) <= std::ssize(examples)) {
    return;
  }
  for (Example& example : examples) example.spare_band_is_data = true;
}

}  // namespace

std::vector<Example> Scan(std::vector<Pair> pairs, ParallelFor& parallel, Findings& findings,
                          Observer& observer, Fingerprints fingerprints) {
  const auto is_jpeg = [](const Pair& pair) {
    return Lowercase(pair.image.extension().string()).starts_with(".jp");
  };
  const bool skim =
      fingerprints == Fingerprints::kOnlyOfCopies && std::ranges::all_of(pairs, is_jpeg);
  ProgressCounter progress(observer, "Reading", std::ssize(pairs));
  auto results = Gather(std::ssize(pairs), parallel, findings, [&](Index i, Findings& found) {
    std::optional<Example> example = Examine(std::move(pairs[i]), skim, found);
    progress.FinishItem();
    return example;
  });
  std::vector<Example> examples;
  examples.reserve(results.size());
  for (std::optional<Example>& result : results) {
    if (result) examples.push_back(std::move(*result));
  }
  SettleHiddenPixels(examples, skim, parallel);
  if (skim) SettleFingerprints(examples, parallel);
  SettleSpareBands(examples);
  return examples;
}

void ApplyLabels(std::span<Example> examples, const LabelTable& table, ParallelFor& parallel,
                 Findings& findings) {
  const Labeller labeller(table);
  Inspect(std::ssize(examples), parallel, findings, [&](Index i, Findings&) {
    Example& example = examples[i];
    if (auto fault = labeller.Fault(example.mask)) {
      throw Error({example.files.mask, fault->cause, fault->remedy});
    }
    const std::optional<ClassPixels> known =
        example.has_invalid_pixels ? std::nullopt : labeller.Count(example.mask);
    example.pixels = known ? *known : CountLabels(ReadLabels(example, labeller));
  });
}

PixelCounts CountPixels(std::span<const Example> examples, int classes) {
  PixelCounts counts{std::vector<std::int64_t>(classes), std::vector<int>(classes)};
  for (const Example& example : examples) {
    for (const auto& [label, pixels] : example.pixels) {
      (label == kIgnoreLabel ? counts.ignored : counts.classes[label]) += pixels;
      if (label != kIgnoreLabel) ++counts.images[label];
    }
  }
  return counts;
}

}  // namespace fcnseg
