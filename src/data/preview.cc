#include "data/preview.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "data/sample.h"
#include "image/contact_sheet.h"
#include "image/overlay.h"
#include "image/preprocess.h"

namespace fcnseg {
namespace {

constexpr std::size_t kMostThumbnails = 24;

// First those that show a class not yet seen, then others from all over the data.
std::vector<const Example*> Choose(const Dataset& dataset) {
  std::vector<const Example*> readable;
  for (const Example& example : dataset.examples) {
    if (!example.pixels.empty()) readable.push_back(&example);
  }
  std::set<const Example*> chosen;
  std::set<Label> seen;
  const auto novelty = [&](const Example* example) {
    return std::ranges::count_if(example->pixels, [&](auto& p) { return !seen.contains(p.first); });
  };
  while (!readable.empty() && chosen.size() < kMostThumbnails) {
    const Example* best = std::ranges::max(readable, {}, novelty);
    if (novelty(best) == 0) break;
    chosen.insert(best);
    for (const auto& [label, pixels] : best->pixels) seen.insert(label);
  }
  std::erase_if(readable, [&](const Example* example) { return chosen.contains(example); });
  const std::size_t room = std::min(kMostThumbnails - chosen.size(), readable.size());
  for (std::size_t i = 0; i < room; ++i) chosen.insert(readable[i * readable.size() / room]);
  return {chosen.begin(), chosen.end()};
}

Thumbnail Draw(const Example& example, const LabelTable& table) {
  LabeledPhoto read = ReadLabeledPhoto(example, Labeller(table));
  const Pair& pair = example.files;
  return {SmallOverlay(SmallPicture(std::move(read.photo.pixels)), read.labels, table),
          fmt::format("{}: {}", pair.split, PageStem(pair.image, pair.image_page))};
}

}  // namespace

Image SmallPicture(Picture picture) {
  const Size size =
      WorkingResolution{WorkingResolution::Rule::kLongSide, kThumbnailSide}.For(SizeOf(picture));
  return Resample(ForDisplay(std::move(picture)), size);
}

Image SmallOverlay(Image picture, const LabelMap& labels, const LabelTable& table) {
  const Size size = picture.size;
  LabelMap small(size);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      *small.At(x, y) = *labels.At(NearestSource(x, labels.size.width, size.width),
                                   NearestSource(y, labels.size.height, size.height));
    }
  }
  return Overlay(std::move(picture), small, table.Colours());
}

void WritePreview(const Dataset& dataset, const std::filesystem::path& file, IfExists if_exists,
                  ParallelFor& parallel) {
  const std::vector<const Example*> chosen = Choose(dataset);
  std::vector<Thumbnail> thumbnails(chosen.size());
  parallel(std::ssize(chosen),
           [&](Index i, int /*worker*/) { thumbnails[i] = Draw(*chosen[i], dataset.labels); });
  std::vector<LegendEntry> legend;
  for (int i = 0; i < dataset.labels.size(); ++i) {
    const LabelClass& entry = dataset.labels.classes[i];
    if (dataset.pixels.classes[i] == 0) continue;
    legend.push_back({entry.colour, entry.name + (entry.colour == Rgb{} ? " (not tinted)" : "")});
  }
  if (dataset.pixels.ignored > 0) legend.push_back({kIgnoreColour, "(ignored)"});
  if (file.has_parent_path()) CreateFolder(file.parent_path());
  WriteFile(file, EncodeFor(file, DrawContactSheet(thumbnails, legend)), if_exists);
}

}  // namespace fcnseg
