#include "data/sample_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/problems.h"
#include "data/gather.h"
#include "data/sample.h"

namespace fcnseg {
namespace {

int ChooseChannelCount(std::span<const Example> examples, bool wide) {
  std::map<int, int> counts;
  for (const Example& example : examples) {
    if (example.format.wide || !wide) ++counts[example.format.channels];
  }
  // Gray converts to RGB.
  if (counts.contains(1) && counts.contains(3)) counts[3] += std::exchange(counts[1], 0);
  return std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; })->first;
}

// No scale makes 8-bit exports comparable with the 16-bit or float images that they are among.
void RejectNarrowImages(std::span<const Example> examples, Index wide_count, Findings& findings) {
  for (const Example& example : examples) {
    if (example.format.wide) continue;
    findings.errors.push_back(
        {example.files.image,
         fmt::format("has 8-bit samples, but {} of the {} images have 16-bit or float samples",
                     wide_count, examples.size()),
         "Export it again at the bit depth of the others, or exclude it in dataset.yaml."});
  }
}

}  // namespace

PixelFormat ChooseFormat(std::span<const Example> examples, ParallelFor& parallel,
                         Findings& findings) {
  const Index wide_count =
      std::ranges::count_if(examples, [](const Example& example) { return example.format.wide; });
  const bool wide = 2 * wide_count > std::ssize(examples);
  if (wide && wide_count < std::ssize(examples)) {
    RejectNarrowImages(examples, wide_count, findings);
  }
  const PixelFormat stored{ChooseChannelCount(examples, wide), wide};
  PixelFormat format = stored;
  if (std::ranges::all_of(examples, &Example::spare_band_is_data)) ++format.channels;
  Inspect(std::ssize(examples), parallel, findings, [&](Index i, Findings&) {
    const Example& example = examples[i];
    if (example.format == stored || (wide && !example.format.wide)) return;
    Blaming(example.files.image, [&] { std::ignore = Conform(ReadImage(example.files), format); });
  });
  if (wide) {
    const std::vector ranges(std::from_range,
                             examples | std::views::transform(&Example::sample_range));
    CheckSampleScales(examples, EstimateSampleScale(ranges), findings);
  }
  return format;
}

void CheckSampleScales(std::span<const Example> examples, SampleScale scale, Findings& findings) {
  std::map<std::pair<std::filesystem::path, int>, std::optional<Problem>> mismatches;
  for (const Example& example : examples) {
    if (example.sample_range.is_constant()) continue;
    const auto mismatch = FindScaleMismatch(example.sample_range, scale);
    const auto entry =
        mismatches.try_emplace({example.files.image, example.files.image_page.number}, mismatch);
    if (!mismatch) entry.first->second.reset();
  }
  for (const auto& [page, mismatch] : mismatches) {
    if (mismatch) findings.errors.push_back({page.first, mismatch->cause, mismatch->remedy});
  }
}

}  // namespace fcnseg
