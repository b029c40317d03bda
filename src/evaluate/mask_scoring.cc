#include "evaluate/mask_scoring.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "base/progress.h"
#include "data/groups/neighbor_graph.h"
#include "data/labels/mask_survey.h"
#include "data/labels/own_labels.h"
#include "data/partial_mask.h"
#include "data/sample.h"
#include "evaluate/boundary_iou.h"
#include "image/geo_metadata.h"
#include "metrics/confusion_matrix.h"
#include "schema/known_datasets.h"

namespace fcnseg {
namespace {

struct Candidate {
  std::string name;
  LabelTable table;
};

std::vector<Candidate> Candidates(const LabelTable& labels, const MaskSurvey& survey,
                                  std::optional<PredictedValues> values) {
  LabelTable numbers = NumberedClasses(labels.size());
  const bool white_is_void = std::ranges::contains(labels.ignore, kWhite);
  if (!values && labels.size() == 2 && survey.black_and_white && white_is_void) {
    numbers.classes[1].values = {kWhite};
    return {{"black for class 0 and white for class 1", FitReading(numbers, survey)}};
  }
  std::vector<Candidate> candidates;
  if (values != PredictedValues::kData) {
    for (int i = 0; i < labels.size(); ++i) numbers.classes[i].colour = labels.classes[i].colour;
    // A palette's indices are the numbers, whatever its colours.
    candidates.push_back(
        {"class numbers",
         WithDefaultVoid(survey.has_rgb_colours ? FitReading(numbers, survey) : numbers)});
  }
  if (values != PredictedValues::kNumbers) {
    // Cityscapes' own values are its labelIds, even where only the trainIds are at hand.
    const bool train_ids = labels.classes == LabelsOf(KnownDataset::kCityscapes).classes;
    LabelTable own = train_ids ? LabelsOf(KnownDataset::kCityscapesIds) : labels;
    if (own.reading == MaskReading::kNearest) own.reading = MaskReading::kColours;
    candidates.push_back({"the data set's own values", FitReading(own, survey)});
  }
  return candidates;
}

void RequireReadable(std::span<const Example> truths, std::span<const Example> predicted,
                     const MaskSurvey& survey, std::vector<Candidate>& candidates) {
  Findings findings;
  const Labeller first(candidates[0].table);
  std::erase_if(candidates,
                [&](const Candidate& candidate) { return !survey.Fits(candidate.table, 1); });
  for (std::size_t i = 0; i < truths.size(); ++i) {
    const std::filesystem::path& file = predicted[i].files.mask;
    if (predicted[i].size != truths[i].size) {
      findings.errors.push_back(
          {file,
           fmt::format("is {}, but its image {} is {}", ToString(predicted[i].size),
                       truths[i].files.image.string(), ToString(truths[i].size)),
           "Save each prediction at its image's size."});
    }
    if (const auto fault = candidates.empty() ? first.Fault(predicted[i].mask) : std::nullopt) {
      findings.errors.push_back({file, fault->cause,
                                 "Predictions must all hold class numbers, or all the data set's "
                                 "own values: `fcnseg check` lists both."});
    }
  }
  findings.ThrowErrors(predicted[0].files.mask.parent_path());
}

std::vector<MaskScores> ScoreEach(std::span<const Example> truths,
                                  std::span<const Example> predicted, const LabelTable& labels,
                                  const std::vector<Candidate>& candidates, ParallelFor& parallel,
                                  Observer& observer) {
  const Labeller truth_labeller(labels);
  std::vector<ConfusionMatrix> confusions(candidates.size(), ConfusionMatrix(labels.Names()));
  std::vector<BoundaryIou> boundaries(candidates.size(), BoundaryIou(labels.size()));
  std::mutex mutex;
  ProgressCounter progress(observer, "Scoring", std::ssize(truths));
  parallel(std::ssize(truths), [&](Index i, int /*worker*/) {
    const Pair& files = truths[i].files;
    RequireSameGround(files.image, files.image_page, predicted[i].files.mask,
                      predicted[i].files.mask_page, truths[i].size);
    const LabelMap truth = ReadLabels(truths[i], truth_labeller);
    const PartialMask mask = ReadPartialMask(predicted[i].files.mask, predicted[i].files.mask_page);
    for (std::size_t c = 0; c < candidates.size(); ++c) {
      const LabelMap guess = mask.ToLabels(Labeller(candidates[c].table));
      const std::scoped_lock lock(mutex);
      confusions[c].Add(i, truth.values, guess.values);
      boundaries[c].Add(truth, guess);
    }
    progress.FinishItem();
  });
  const std::vector<std::int64_t> groups = FindResamplingGroups(truths, parallel);
  std::vector<MaskScores> scores;
  scores.reserve(candidates.size());
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    confusions[c].SetGroups(groups);
    scores.push_back({confusions[c].Score(), boundaries[c].Score(), candidates[c].name,
                      confusions[c].ScoreImages()});
  }
  return scores;
}

}  // namespace

MaskScores ScoreMasks(std::span<const Example> truths, std::span<const Example> predicted,
                      const LabelTable& labels, std::optional<PredictedValues> values,
                      ParallelFor& parallel, Observer& observer) {
  const MaskSurvey survey = Survey(predicted);
  std::vector<Candidate> candidates = Candidates(labels, survey, values);
  Observer silent;
  for (Candidate& candidate : candidates) {
    candidate.table = AssignNoDataToBackground(std::move(candidate.table), survey, {}, silent);
  }
  RequireReadable(truths, predicted, survey, candidates);
  std::vector<MaskScores> scores =
      ScoreEach(truths, predicted, labels, candidates, parallel, observer);
  const auto accuracy = [](const MaskScores& s) { return s.scores.pixel_accuracy.value_or(0); };
  std::ranges::stable_sort(scores, std::greater(), accuracy);
  const MaskScores& best = scores.front();
  const MaskScores& other = scores.back();
  if (accuracy(best) == accuracy(other) && best.scores.miou == other.scores.miou) {
    if (!values) observer.Note(fmt::format("The predictions hold {}.", best.reading));
    return best;
  }
  const std::string evidence =
      fmt::format("as {} they get {:.1f}% of the pixels right, and as {} {:.1f}%", best.reading,
                  100 * accuracy(best), other.reading, 100 * accuracy(other));
  // The right reading undoes a good part of the wrong one's errors.
  if (accuracy(best) - accuracy(other) < (1 - accuracy(other)) / 4) {
    throw Error({predicted[0].files.mask.parent_path(),
                 "holds masks that can be read in two ways: " + evidence,
                 "Say which with --values numbers or --values data."});
  }
  observer.Note(
      fmt::format("The predictions hold {}: {}. --values overrides this.", best.reading, evidence));
  return best;
}

}  // namespace fcnseg
