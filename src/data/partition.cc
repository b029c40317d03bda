#include "data/partition.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "data/groups/hold_out.h"
#include "data/layout/names.h"
#include "schema/spelling.h"

namespace fcnseg {
namespace {

void DropPicturesIn(const std::set<Fingerprint>& reserved, std::vector<Example>& train,
                    Observer& observer) {
  const auto is_reserved = [&](const Example& e) { return reserved.contains(e.fingerprint); };
  const auto count = std::ranges::count_if(train, is_reserved);
  if (count == 0) return;
  if (count == std::ssize(train)) {
    observer.Warn(
        "Every training image is also in a validation or test split, so their scores will not "
        "show how the model does on new images.");
    return;
  }
  observer.Warn(fmt::format(
      "Not training on {} that a validation or test split holds too, such as {}.",
      Counted(count, "image"), std::ranges::find_if(train, is_reserved)->files.image.string()));
  std::erase_if(train, is_reserved);
}

// Moves the `validation` images out of the training images, and drops those of the `gap`.
void ApplyHoldOut(Partition& partition, const std::set<Fingerprint>& validation,
                  const std::set<Fingerprint>& gap) {
  const auto is_held_out = [&](const Example& e) { return validation.contains(e.fingerprint); };
  std::ranges::copy_if(partition.train, std::back_inserter(partition.validation), is_held_out);
  if (partition.validation.size() == partition.train.size()) return;
  std::erase_if(partition.train,
                [&](const Example& e) { return is_held_out(e) || gap.contains(e.fingerprint); });
}

std::set<Fingerprint> GetFingerprints(std::span<const Example> examples) {
  return examples | std::views::transform(&Example::fingerprint) | std::ranges::to<std::set>();
}

std::set<Fingerprint> GetFingerprints(const NeighborGraph& graph, const Nodes& nodes) {
  std::set<Fingerprint> fingerprints;
  for (const int node : nodes) fingerprints.insert(graph.fingerprints[node]);
  return fingerprints;
}

// Returns the gap.
std::set<Fingerprint> HoldOutGroups(Partition& partition, const NeighborGraph& graph,
                                    const Dataset& dataset, const Recipe& recipe,
                                    const TrainingRecord& inherited, Observer& observer) {
  const std::set<Fingerprint> images = GetFingerprints(partition.train);
  Nodes pool;
  for (int node = 0; node < graph.node_count(); ++node) {
    if (images.contains(graph.fingerprints[node])) pool.push_back(node);
  }
  const std::optional<Fold> fold = ParseFold(recipe.fold);
  if (fold && fold->count > std::ssize(pool)) {
    throw OptionError({.cause = fmt::format("{} cannot make {} folds",
                                            Counted(std::ssize(pool), "picture"), fold->count),
                       .remedy = "Ask for fewer."});
  }
  if (pool.size() == 1) {
    observer.Warn("There is only one picture, so validation scores the training image.");
    partition.validation = partition.train;
    return {};
  }

  const HoldOut hold_out =
      ChooseHoldOut(graph, dataset.examples, std::move(pool), recipe, inherited);
  std::set<Fingerprint> gap = GetFingerprints(graph, hold_out.gap);
  const Index image_count = std::ssize(partition.train);
  ApplyHoldOut(partition, GetFingerprints(graph, hold_out.validation), gap);
  const Index held_out_count = std::ssize(partition.validation);
  observer.Note(fmt::format("{}: holding out {}, chosen by seed {}.",
                            fold ? "Fold " + recipe.fold : "There is no validation split",
                            Counted(held_out_count, "image"), recipe.seed));
  if (!gap.empty()) {
    observer.Note(
        fmt::format("Not training on {} next to those or nearly the same, as a gap.",
                    Counted(image_count - held_out_count - std::ssize(partition.train), "image")));
  }
  if (!hold_out.is_gap_complete) {
    observer.Warn(
        "The images are too few or too alike to hold out any without a near duplicate or a "
        "neighbor in training, so validation overstates the score on new scenes. Add images of "
        "other scenes.");
  }
  return gap;
}

// Turns the parent's record into that of a model that is trained on `partition`.
void UpdateRecord(TrainingRecord& record, const Partition& partition, const NeighborGraph& graph) {
  record.iterations = 0;
  record.validation_miou.reset();
  record.ancestors_validated_on.merge(
      std::exchange(record.validated_on, GetFingerprints(partition.validation)));
  record.trained_on.merge(GetFingerprints(partition.train));
  const auto is_trained_on = [&](int node) {
    return record.trained_on.contains(graph.fingerprints[node]);
  };
  const auto leaks = [&](const NeighborGraph::Link& link) {
    return IsReportable(link) && is_trained_on(link.node);
  };
  for (int node = 0; node < graph.node_count(); ++node) {
    if (!is_trained_on(node) && std::ranges::any_of(graph.links[node], leaks)) {
      record.near_training.insert(graph.fingerprints[node]);
    }
  }
}

void WarnOfInheritedImages(const Partition& partition, const TrainingRecord& inherited,
                           Observer& observer) {
  const Index count = std::ranges::count_if(partition.validation, [&](const Example& e) {
    return inherited.trained_on.contains(e.fingerprint) ||
           inherited.near_training.contains(e.fingerprint);
  });
  if (count == 0) return;
  observer.Warn(fmt::format(
      "The model in --weights was trained on {} of the {} or on their near duplicates, so "
      "validation overstates the score on new images.",
      count, Counted(std::ssize(partition.validation), "validation image")));
}

using Splits = std::set<std::string, std::less<>>;

void RequireSplit(const std::string& name, const Splits& present, const Dataset& dataset) {
  if (present.contains(name)) return;
  const std::vector<std::string> names(present.begin(), present.end());
  const std::string others = fmt::format("{}It has {}.", Suggestion(name, names), Listed(names));
  if (name != kTrainSplit) throw Error({dataset.source, "has no split '" + name + "'", others});
  throw Error({dataset.source, "has no training split",
               fmt::format("It has {}. Name one 'train', as a folder or under 'splits' in "
                           "dataset.yaml, or give --train-split.",
                           Listed(names))});
}

Splits TrainingSplits(std::string_view names, const Splits& present, const Dataset& dataset,
                      Observer& observer) {
  Splits chosen;
  for (const std::string_view written : Split(names, ",+")) {
    const std::string name = CanonicalSplit(written);
    if (name == kAllSplit) return present;
    if (present.size() == 1 && (name == kTrainSplit || name == "trainval")) {
      const std::string& only = *present.begin();
      if (only != name && only != kTrainSplit && only != kAllSplit) {
        observer.Warn(fmt::format("The data's only split is {}, so that is trained on.", only));
      }
      return present;
    }
    const bool joined = name == "trainval" && !present.contains(name);
    const std::string split = joined ? std::string(kTrainSplit) : name;
    RequireSplit(split, present, dataset);
    chosen.insert(split);
    if (name == "trainval") chosen.emplace(kValSplit);
  }
  if (chosen.empty()) RequireSplit(std::string(names), present, dataset);
  return chosen;
}

// Empty if images are to be held out.
std::string ValidationSplit(const Recipe& recipe, const Splits& trained, const Splits& present,
                            const Dataset& dataset) {
  std::string name = CanonicalSplit(recipe.val_split);
  if (name == kNothing || ParseFold(recipe.fold)) return "";
  if (name == kAuto) return trained.contains(kValSplit) ? "" : std::string(kValSplit);
  RequireSplit(name, present, dataset);
  if (!trained.contains(name)) return name;
  throw OptionError({.cause = fmt::format("the {} split cannot both train and validate", name),
                     .remedy = "Leave --val-split out, to validate on images that are held out."});
}

// The validation images are empty if they are to be held out.
Partition PartitionBySplits(const Dataset& dataset, const Recipe& recipe, Observer& observer) {
  Splits present;
  for (const Example& example : dataset.examples) present.insert(example.files.split);
  const Splits trained = TrainingSplits(recipe.train_split, present, dataset, observer);
  const std::string validating = ValidationSplit(recipe, trained, present, dataset);

  Partition partition;
  std::set<Fingerprint> reserved;
  for (const Example& example : dataset.examples) {
    const std::string& split = example.files.split;
    if (trained.contains(split) || split == kAllSplit) {
      partition.train.push_back(example);
    } else if (split == validating || split == kValSplit || split == kTestSplit) {
      reserved.insert(example.fingerprint);
      if (split == validating) partition.validation.push_back(example);
    }
  }
  DropPicturesIn(reserved, partition.train, observer);
  if (validating == kTestSplit) {
    observer.Warn("The test split chooses the best model, so its scores will flatter it.");
  }
  return partition;
}

}  // namespace

Partition PartitionForTraining(const Dataset& dataset, const Recipe& recipe, TrainingRecord& record,
                               ParallelFor& parallel, Observer& observer) {
  Partition partition = PartitionBySplits(dataset, recipe, observer);
  const NeighborGraph graph = BuildNeighborGraph(dataset.examples, parallel);
  std::set<Fingerprint> gap;
  if (partition.validation.empty()) {
    gap = HoldOutGroups(partition, graph, dataset, recipe, record, observer);
  }
  WarnOfInheritedImages(partition, record, observer);
  record.near_training.merge(gap);
  UpdateRecord(record, partition, graph);
  return partition;
}

Partition RestorePartition(const Dataset& dataset, const Recipe& recipe,
                           const std::set<Fingerprint>& held_out, const std::set<Fingerprint>& gap,
                           Observer& observer) {
  Partition partition = PartitionBySplits(dataset, recipe, observer);
  if (partition.validation.empty()) ApplyHoldOut(partition, held_out, gap);
  return partition;
}

}  // namespace fcnseg
