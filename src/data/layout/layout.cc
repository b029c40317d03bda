#include "data/layout/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "data/annotations/annotations.h"
#include "data/annotations/drawn_classes.h"
#include "data/annotations/ultralytics_yaml.h"
#include "data/layout/folder_matching.h"
#include "data/layout/leftovers.h"
#include "data/layout/mask_metadata.h"
#include "data/layout/pair_lists.h"
#include "data/layout/recognition.h"
#include "data/layout/split_lists.h"
#include "data/layout/stacks.h"
#include "data/layout/ultralytics_layout.h"
#include "data/layout/unread_formats.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLayoutRemedy =
    "Put images in images/ and masks with the same stems in masks/, or name the two folders under "
    "'images' and 'masks' in dataset.yaml.";

// Whether most of the images in the folders that it uses have a mask, and those are no mere
// samples.
bool IsComplete(const Reading& reading, const FileTree& tree) {
  std::unordered_set<std::string> folders;
  for (const Pair& pair : reading.pairs) folders.insert(pair.image.parent_path().string());
  std::size_t files = 0;
  std::size_t all_files = 0;
  for (const Folder& folder : tree.folders) {
    if (folders.contains(folder.path.string())) files += folder.images.size();
    all_files += folder.images.size();
  }
  return 2 * reading.pairs.size() >= files && 10 * reading.pairs.size() > all_files;
}

void ReportUnusedFiles(const FileTree& tree, Reading& reading) {
  ReportLeftovers(tree, reading);
  ReportUnreadFiles(tree, reading);
  if (!reading.pairs.empty() && !reading.pairs[0].drawing) {
    ReportUnusedAnnotations(tree, reading.findings);
  }
}

class LayoutBuilder {
 public:
  LayoutBuilder(const Description& description, ParallelFor& parallel, Findings& findings)
      : description_(description), parallel_(parallel), findings_(findings) {}

  DataLayout Build() {
    Survey();
    std::vector<SplitList> lists;
    std::vector<Pair> pairs;
    for (const auto& [name, split] : description_.splits) {
      if (!split.folders) {
        lists.push_back({description_.labels.file, name, split.stems});
        continue;
      }
      for (Pair& pair : ReadGiven(*split.folders)) pairs.emplace_back(std::move(pair)).split = name;
    }
    if (description_.splits.empty() || !lists.empty()) {
      std::vector<Pair> found =
          description_.folders ? ReadGiven(*description_.folders) : Discover();
      found = lists.empty() ? InferSplits(std::move(found), tree_, findings_)
                            : SelectListed(found, lists, findings_.errors, findings_);
      std::ranges::move(found, std::back_inserter(pairs));
    }
    if (pairs.empty()) findings_.ThrowErrors(description_.root);
    if (pairs.empty()) {
      throw Error({description_.root, "has no pairs in its splits", kLayoutRemedy});
    }

    // Pairs that name no split are for training, if others do name one.
    const bool split = std::ranges::any_of(pairs, [](const Pair& p) { return !p.split.empty(); });
    for (Pair& pair : pairs) {
      if (pair.split.empty()) pair.split = split ? kTrainSplit : kAllSplit;
    }
    std::ranges::stable_sort(pairs, {},
                             [](const Pair& pair) -> auto& { return pair.image.native(); });

    DataLayout layout;
    if (std::ranges::any_of(
            pairs, [](const Pair& pair) { return pair.drawing || !pair.mask_classes.empty(); })) {
      layout.hints.drawn = NumberDrawnClasses(drawn_classes_, pairs, description_, findings_);
    } else {
      layout.hints = {.legend = legend_,
                      .known = description_.known ? description_.known : Recognise(pairs),
                      .stated = description_.known.has_value()};
      if (auto metadata = FindMetadata(pairs, layout.hints.known.has_value())) {
        layout.hints = {.metadata = std::move(metadata)};
      }
    }
    const std::string known = layout.hints.known ? TitleOf(*layout.hints.known) + ", " : "";
    layout.summary = fmt::format("{}{}: {}", known, format_, Listed(parts_, 3));
    layout.pairs = ExpandStacks(std::move(pairs), parallel_, findings_);
    if (layout.pairs.empty()) findings_.ThrowErrors(description_.root);
    return layout;
  }

 private:
  // The files around the pairs, among which are lists of splits and classes.
  void Survey() {
    std::vector<fs::path> given;
    bool discovers = description_.splits.empty();
    for (const auto& [name, split] : description_.splits) {
      if (split.folders) given.insert(given.end(), {split.folders->images, split.folders->masks});
      discovers = discovers || !split.folders;
    }
    if (const auto& folders = description_.folders) {
      given.insert(given.end(), {folders->images, folders->masks});
    }
    tree_ = discovers && !description_.folders
                ? WalkTree(description_.root, description_.exclusions)
                : Surroundings(given, description_.root, description_.exclusions);
    ultralytics_ = description_.ultralytics ? description_.ultralytics : FindUltralyticsYaml(tree_);
    // A list of classes that the YAML overrides may be faulty.
    Findings unheeded;
    legend_ = FindLegend(tree_, description_.labels.classes.empty() ? findings_ : unheeded);
    if (!legend_ && ultralytics_) {
      legend_ = ultralytics_->legend;
      legend_->tentative = true;
      for (Legend::Entry& entry : legend_->entries) entry.number.reset();
    }
  }

  // A known data set has other masks too, such as Cityscapes' labelTrainIds, to which Ultralytics'
  // label_mapping does not apply.
  [[nodiscard]] std::optional<LabelTable> FindMetadata(std::span<const Pair> pairs,
                                                       bool is_known) const {
    if (ultralytics_ && ultralytics_->mapped_labels &&
        (!is_known ||
         std::ranges::contains(pairs[0].mask, Tidy(ultralytics_->masks_directory).filename()))) {
      return ultralytics_->mapped_labels;
    }
    return ReadMaskMetadata(tree_, pairs, description_);
  }

  std::vector<Pair> Discover() {
    const FileTree& tree = tree_;
    if (!description_.pair_lists.empty()) return ReadGivenLists();
    RejectChannelFiles(tree);
    Reading reading;
    if (ultralytics_ && !ultralytics_->masks_directory.empty()) {
      reading = PairUltralyticsMasks(tree, *ultralytics_);
    }
    if (!reading.applies()) reading = ReadPairLists(tree, FindSplitLists(tree));
    if (!reading.applies()) {
      findings_.Add(std::move(reading.findings));
      reading = MatchPiles(SortByNames(tree, false), description_);
      if (!IsComplete(reading, tree)) {
        Reading drawn = ReadAnnotations(tree, tree, legend_, ultralytics_, parallel_);
        if (!reading.applies() || drawn.pairs.size() > reading.pairs.size()) {
          reading = std::move(drawn);
        }
      }
    }
    if (!reading.applies()) reading = MatchPiles(SortByNames(tree, true), description_);
    if (!reading.applies()) {
      reading = MatchPiles(SortByContent(tree), description_);
      reading.format += ", told from images by their look";
    }
    if (!reading.applies()) {
      RejectUnreadFormats(tree);
      const bool empty = tree.Images().empty();
      throw Error({tree.root, empty ? "holds no images" : "holds no masks that match its images",
                   kLayoutRemedy});
    }
    ReportUnusedFiles(tree, reading);
    return Accept(std::move(reading));
  }

  std::vector<Pair> ReadGivenLists() {
    std::vector<Pair> pairs;
    for (const auto& [split, file] : description_.pair_lists) {
      Reading reading = ReadPairLists(tree_, {{file, split}});
      if (!reading.applies()) {
        throw Error({file, "names no pair that is in " + tree_.root.string(),
                     "Give an image and its mask on each line."});
      }
      std::ranges::move(Accept(std::move(reading)), std::back_inserter(pairs));
    }
    return pairs;
  }

  std::vector<Pair> ReadGiven(const FolderPair& given) {
    FileTree images = WalkTree(given.images, description_.exclusions);
    const FileTree masks = WalkTree(given.masks, description_.exclusions);
    Reading reading{.format = "mask files", .parts = {given.images.filename().string()}};
    if (HasImageExtension(given.images) && HasImageExtension(given.masks)) {
      reading.pairs = {{given.images, given.masks}};
    } else {
      reading = MatchPiles(SortAsGiven(images, masks), description_);
    }
    if (!reading.applies()) {
      reading = ReadAnnotations(images, masks, legend_, ultralytics_, parallel_);
    }
    std::unordered_set<std::string> seen;
    for (const Folder& folder : images.folders) seen.insert(folder.path.string());
    std::ranges::copy_if(
        masks.folders, std::back_inserter(images.folders),
        [&](const Folder& folder) { return !seen.contains(folder.path.string()); });
    if (!reading.applies()) {
      RejectChannelFiles(images);
      RejectUnreadFormats(images);
      RejectUnreadFormats(masks);
      throw Error({given.masks, "holds no masks that match the images in " + given.images.string(),
                   "A mask needs the same stem as its image."});
    }
    ReportUnusedFiles(images, reading);
    return Accept(std::move(reading));
  }

  std::vector<Pair> Accept(Reading reading) {
    format_ = reading.format;
    std::ranges::move(reading.parts, std::back_inserter(parts_));
    findings_.Add(std::move(reading.findings));
    std::ranges::move(reading.drawn_classes, std::back_inserter(drawn_classes_));
    return std::move(reading.pairs);
  }

  const Description& description_;
  ParallelFor& parallel_;
  Findings& findings_;
  FileTree tree_;
  std::optional<Legend> legend_;
  std::optional<UltralyticsYaml> ultralytics_;
  std::string format_;
  std::vector<std::string> parts_;
  std::vector<DrawnClass> drawn_classes_;
};

}  // namespace

DataLayout FindLayout(const Description& description, ParallelFor& parallel, Findings& findings) {
  return LayoutBuilder(description, parallel, findings).Build();
}

}  // namespace fcnseg
