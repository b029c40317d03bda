#include "evaluate/predicted_masks.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/problems.h"
#include "data/gather.h"
#include "data/layout/file_index.h"
#include "data/layout/file_tree.h"
#include "data/layout/names.h"
#include "data/partial_mask.h"
#include "image/tiff_raster.h"
#include "predict/jobs.h"
#include "predict/mask_tags.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// A page of a stack, or a window, goes by the name that it would have as a file.
fs::path AsFile(const fs::path& file, const Page& page) {
  return page.number == 0 && !page.is_window()
             ? file
             : file.parent_path() / (PageStem(file, page) + ".png");
}

// Moves the images of `part` into `total`.
void Merge(TrainingRecord& part, TrainingRecord& total) {
  for (const auto images :
       {&TrainingRecord::trained_on, &TrainingRecord::validated_on, &TrainingRecord::near_training,
        &TrainingRecord::ancestors_validated_on}) {
    (total.*images).merge(std::exchange(part.*images, {}));
  }
}

class NameFinder {
 public:
  explicit NameFinder(const PredictedMasks& predicted)
      : folder_(predicted.folder), files_(FilesOf(predicted)), index_(files_) {
    for (Index i = 0; i < std::ssize(files_); ++i) {
      by_key_.emplace(ReadFileName(files_[i]).Key(), i);
    }
  }

  // Named as the image is, as the true mask is, or as either with an ending such as "_pred".
  [[nodiscard]] std::optional<Index> Find(const Pair& pair) const {
    std::vector<fs::path> names = {pair.image.string() + ".png",
                                   AsFile(pair.image, pair.image_page)};
    if (pair.image.extension() == ".json") names.back().replace_extension(".png");
    if (!pair.drawing) names.push_back(AsFile(pair.mask, pair.mask_page));
    for (const fs::path& name : names) {
      if (const auto found = index_.FindAnywhere(name.string(), folder_, pair.split)) return found;
    }
    for (const fs::path& name : std::span(names).subspan(1)) {
      const std::string key = ReadFileName(name).Key();
      if (by_key_.count(key) == 1) return by_key_.find(key)->second;
    }
    return std::nullopt;
  }

 private:
  static std::vector<fs::path> FilesOf(const PredictedMasks& predicted) {
    std::vector<fs::path> files;
    files.reserve(predicted.masks.size());
    for (const Example& mask : predicted.masks) {
      files.push_back(AsFile(mask.files.mask, mask.files.mask_page));
    }
    return files;
  }

  fs::path folder_;
  std::vector<fs::path> files_;
  FileIndex index_;
  std::unordered_multimap<std::string, Index> by_key_;
};

}  // namespace

std::vector<const Example*> PredictedMasks::For(std::span<const Example> examples,
                                                bool by_picture) const {
  std::unordered_map<Fingerprint, const Example*> by_fingerprint;
  for (const Example& mask : masks) by_fingerprint.emplace(mask.fingerprint, &mask);
  std::optional<NameFinder> finder;
  std::map<Index, const Example*> owners;
  std::vector<const Example*> found;
  for (const Example& example : examples) {
    // The mask of a big raster has no fingerprints of its windows.
    if (by_picture && !example.files.image_page.is_window()) {
      found.push_back(by_fingerprint[example.fingerprint]);
      continue;
    }
    if (!finder) finder.emplace(*this);
    const std::optional<Index> place = finder->Find(example.files);
    found.push_back(place ? &masks[*place] : nullptr);
    if (!place) continue;
    const Example& owner = *owners.emplace(*place, &example).first->second;
    if (owner.fingerprint == example.fingerprint) continue;
    throw Error(
        {masks[*place].files.mask,
         "could be for " + owner.files.image.string() + " or for " + example.files.image.string(),
         "Choose a --split, or put the predictions in subfolders named as the images' are."});
  }
  return found;
}

PredictedMasks ReadPredictedMasks(const fs::path& folder, ParallelFor& parallel) {
  PredictedMasks predicted{.folder = Settled(folder)};
  std::vector<fs::path> files;
  if (fs::exists(folder)) files = WalkTree(predicted.folder).Images();
  std::erase_if(files, IsSidePicture);
  if (files.empty()) {
    throw Error(
        {folder, "holds no masks", "Give --predictions a folder with a mask for each image."});
  }

  std::mutex mutex;
  std::map<std::string, fs::path> tables;  // Each text, and the first file with it.
  TrainingRecord training;
  bool knows_every_use = true;
  Findings findings;
  auto stacks = Gather(std::ssize(files), parallel, findings, [&](Index i, Findings&) {
    std::vector<Example> pages;
    MaskTags tags;
    for (const Page& page : ListParts(files[i])) {
      const PartialMask partial = ReadPartialMask(files[i], page);
      const Mask& mask = partial.mask;
      // The windows of a raster share its tags, which are long.
      if (!page.is_window() || pages.empty()) tags = FindMaskTags(mask.tags).value_or(MaskTags{});
      pages.push_back({.files = {.mask = files[i], .mask_page = page},
                       .size = mask.size(),
                       .fingerprint = tags.picture,
                       .mask = partial.Summarize()});
      const std::scoped_lock lock(mutex);
      if (tags.training) Merge(*tags.training, training);
      knows_every_use = knows_every_use && tags.training;
      fs::path& first = tables.try_emplace(tags.labels, files[i]).first->second;
      first = std::min(first, files[i]);
    }
    return pages;
  });
  findings.ThrowErrors(folder);
  for (std::vector<Example>& pages : stacks) {
    std::ranges::move(pages, std::back_inserter(predicted.masks));
  }

  // A mask that was edited has lost its tags, but holds the same numbers as those beside it.
  tables.erase("");
  if (knows_every_use) predicted.training = std::move(training);
  if (tables.empty()) return predicted;
  const auto& [text, file] = *tables.begin();
  if (tables.size() > 1) {
    throw Error({file,
                 "is from a model with other classes than " + tables.rbegin()->second.string(),
                 "Keep each model's masks in a folder of their own."});
  }
  predicted.model_labels = Blaming(file, [&] { return ParseLabels(text); });
  return predicted;
}

}  // namespace fcnseg
