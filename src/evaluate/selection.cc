#include "evaluate/selection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "base/problems.h"
#include "base/text.h"
#include "data/labels/label_matching.h"
#include "data/layout/names.h"

namespace fcnseg {
namespace {

// Keeps the examples that pass, unless none does.
template <typename Test>
bool Narrow(Selection& selection, std::string description, const Test& test) {
  if (std::ranges::none_of(selection.examples, test)) return false;
  std::erase_if(selection.examples, std::not_fn(test));
  selection.description = std::move(description);
  return true;
}

}  // namespace

SplitSource::SplitSource(const std::filesystem::path& data, ParallelFor& parallel,
                         Observer& observer)
    : data_(Describe(data)), parallel_(parallel), observer_(observer) {
  Findings findings;
  DataLayout layout = FindLayout(data_, parallel, findings);
  for (const Problem& warning : Abridged(findings.warnings, 1)) observer.Warn(warning.Message());
  findings.ThrowErrors(data_.root);
  hints_ = std::move(layout.hints);
  for (Pair& pair : layout.pairs) splits_[pair.split].unread.push_back(std::move(pair));
}

Error SplitSource::NoSuchSplit(const std::string& split) const {
  std::set<std::string_view> names = {kAllSplit};
  for (const auto& [name, part] : splits_) names.insert(name);
  return Error({data_.root, fmt::format("has no split '{}'", split),
                fmt::format("Choose from: {}.{}", fmt::join(names, ", "),
                            names.size() > 1 ? ""
                                             : " On the data that a model was trained on, train "
                                               "and val are the parts that it used.")});
}

bool SplitSource::HeldOutOtherwise(const TrainingRecord& training) {
  if (training.validated_on.empty()) return false;
  const auto pictures = [](const std::vector<Example>& examples) {
    std::set<Fingerprint> fingerprints;
    for (const Example& example : examples) fingerprints.insert(example.fingerprint);
    return fingerprints;
  };
  Findings unheeded;
  if (std::ranges::includes(pictures(Collect(kValSplit, unheeded)), training.validated_on) &&
      std::ranges::none_of(splits_[std::string(kValSplit)].examples, [&](const Example& e) {
        return training.trained_on.contains(e.fingerprint);
      })) {
    return false;
  }
  // A few pairs of each split tell other data, which then need not be read whole.
  constexpr Index kGlimpse = 8;
  std::vector<Pair> glimpse;
  for (const auto& [name, part] : splits_) {
    const Index count = std::ssize(part.unread) + std::ssize(part.examples);
    for (Index i = 0; i < count; i += CeilDiv(count, kGlimpse)) {
      glimpse.push_back(part.unread.empty() ? part.examples[i].files : part.unread[i]);
    }
  }
  Observer silent;
  const auto is_trained = [&](Fingerprint picture) {
    return training.trained_on.contains(picture);
  };
  return std::ranges::any_of(pictures(Scan(glimpse, parallel_, unheeded, silent)), is_trained) &&
         std::ranges::includes(pictures(ReadSound()), training.validated_on);
}

std::vector<Example> SplitSource::Collect(std::string_view split, Findings& findings) {
  std::vector<Example> examples;
  for (auto& [name, part] : splits_) {
    if (split != kAllSplit && split != name) continue;
    if (!part.unread.empty()) {
      part.examples = Scan(std::exchange(part.unread, {}), parallel_, part.findings, observer_);
    }
    std::ranges::copy(part.examples, std::back_inserter(examples));
    findings.Add(part.findings);
  }
  return examples;
}

std::vector<Example> SplitSource::Read(const std::string& split) {
  Findings findings;
  std::vector<Example> examples = Collect(split, findings);
  findings.ThrowErrors(data_.root);
  return examples;
}

std::vector<Example> SplitSource::ReadSound() {
  Findings findings;
  return Collect(kAllSplit, findings);
}

LabelTable SplitSource::TableFor(const LabelTable& model, std::span<const Example> examples) {
  const std::vector<Example> all = hints_.NeedAllMasks() ? ReadSound() : std::vector<Example>();
  return TableForScoring(model, Survey(all.empty() ? examples : all), data_.labels, hints_,
                         observer_);
}

LabelTable SplitSource::OwnTable(std::span<const Example> examples) {
  const bool listed = hints_.drawn || (hints_.known && !hints_.legend) || data_.labels.has_values();
  const std::vector<Example> all = listed ? std::vector<Example>() : ReadSound();
  return InferLabels(Survey(all.empty() ? examples : all), data_.labels, hints_, observer_);
}

std::string DescribeSplit(const std::string& split) {
  return split == kAllSplit ? "all of the data" : fmt::format("the {} split", split);
}

Selection SelectForScoring(SplitSource& source, const std::optional<std::string>& split,
                           const TrainingRecord& training) {
  const std::string wanted = CanonicalSplit(split.value_or(std::string(kValSplit)));
  const bool named =
      split ? source.Has(wanted) : source.HasValidation() && !source.HeldOutOtherwise(training);
  if (!named && wanted != kAllSplit && wanted != kValSplit && wanted != kTrainSplit) {
    throw source.NoSuchSplit(wanted);
  }
  const std::string read = named ? wanted : std::string(kAllSplit);
  Selection selection{source.Read(read), DescribeSplit(read)};
  if (named || wanted == kAllSplit || NarrowByRecord(selection, split, training)) return selection;
  throw source.NoSuchSplit(wanted);
}

bool NarrowByRecord(Selection& selection, const std::optional<std::string>& split,
                    const TrainingRecord& training) {
  const auto trained = [&](const Example& e) {
    return training.trained_on.contains(e.fingerprint);
  };
  const auto held_out = [&](const Example& e) {
    return training.validated_on.contains(e.fingerprint);
  };
  if (split && CanonicalSplit(*split) == kTrainSplit) {
    return Narrow(selection, "the part that was trained on", trained);
  }
  // Data with none of the training images is another set, even if it shares a held-out picture.
  const bool same_data = std::ranges::any_of(selection.examples, trained);
  if ((same_data || split) && Narrow(selection, "the part held out in training", held_out)) {
    return true;
  }
  if (same_data && !split) {
    const auto is_unseen = [&](const Example& e) {
      return !trained(e) && !training.near_training.contains(e.fingerprint);
    };
    const std::string description = "the part that was not trained on";
    if (!Narrow(selection, description, is_unseen)) {
      Narrow(selection, description, std::not_fn(trained));
    }
  }
  return !split;
}

Evaluation BeginEvaluation(const Selection& selection,
                           const std::optional<TrainingRecord>& training, Observer& observer) {
  const std::string images = Counted(std::ssize(selection.examples), "image");
  Evaluation evaluation{.protocol = fmt::format("{} from {}", images, selection.description)};
  for (const Example& example : selection.examples) {
    evaluation.images.push_back(example.files.image);
  }
  if (!training) return evaluation;

  int validation_count = 0;
  int ancestor_validation_count = 0;
  for (const Example& example : selection.examples) {
    const Fingerprint image = example.fingerprint;
    if (training->trained_on.contains(image)) {
      ++evaluation.training_images;
      continue;
    }
    if (training->near_training.contains(image)) ++evaluation.near_duplicate_images;
    if (training->validated_on.contains(image)) ++validation_count;
    if (training->ancestors_validated_on.contains(image)) ++ancestor_validation_count;
  }
  if (evaluation.training_images > 0) {
    evaluation.protocol +=
        fmt::format("; the model was trained on {} of them", evaluation.training_images);
    observer.Warn(fmt::format(
        "The model was trained on {} of these {}, so the scores overstate how it does on new ones.",
        evaluation.training_images, images));
  }
  if (evaluation.near_duplicate_images > 0) {
    evaluation.protocol +=
        fmt::format("; the model was trained on near duplicates or neighbors of {}",
                    evaluation.near_duplicate_images);
    observer.Warn(fmt::format(
        "The model was trained on near duplicates or neighbors of {} of these {}, so the scores "
        "overstate how it does on new scenes.",
        evaluation.near_duplicate_images, images));
  }
  if (evaluation.training_images + evaluation.near_duplicate_images > 0) return evaluation;
  if (validation_count > 0) {
    evaluation.protocol +=
        fmt::format("; none was trained on, but {} chose the best model", validation_count);
  } else if (ancestor_validation_count > 0) {
    evaluation.protocol +=
        fmt::format("; none was trained on, but {} chose a model that it started from",
                    ancestor_validation_count);
  } else {
    evaluation.protocol += "; none was used in training";
  }
  return evaluation;
}

std::vector<ImageScores> NameImages(std::vector<ImageScores> scores,
                                    std::span<const Example> examples,
                                    const std::filesystem::path& data) {
  for (std::size_t i = 0; i < scores.size(); ++i) {
    scores[i].file = GetRelativeName(examples[i].files, data);
  }
  return scores;
}

}  // namespace fcnseg
