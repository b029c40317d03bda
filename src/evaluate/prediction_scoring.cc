#include "evaluate/prediction_scoring.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/layout/names.h"
#include "evaluate/mask_scoring.h"
#include "evaluate/predicted_masks.h"
#include "evaluate/scoring.h"
#include "evaluate/selection.h"

namespace fcnseg {
namespace {

class PredictionScorer {
 public:
  PredictionScorer(const PredictionsOptions& options, ParallelFor& parallel, Observer& observer)
      : options_(options),
        parallel_(parallel),
        observer_(observer),
        predicted_(ReadPredictedMasks(options.predictions, parallel)),
        source_(options.data, parallel, observer) {}

  Evaluation Score() {
    Select();
    std::vector<Example>& truths = selection_.examples;
    const auto& model = predicted_.model_labels;
    const LabelTable labels = model ? source_.TableFor(*model, truths) : source_.OwnTable(truths);
    Findings findings;
    ApplyLabels(truths, labels, parallel_, findings);
    findings.ThrowErrors(options_.data);

    std::vector<Example> masks;
    for (const Example* mask : predicted_.For(truths, by_picture_)) masks.push_back(*mask);
    const auto values = model && !options_.values ? PredictedValues::kNumbers : options_.values;
    auto [scores, boundary_iou, reading, per_image] =
        ScoreMasks(truths, masks, labels, values, parallel_, observer_);
    Evaluation evaluation =
        BeginEvaluation(selection_, by_picture_ ? predicted_.training : std::nullopt, observer_);
    evaluation.scores = scores;
    evaluation.boundary_iou = boundary_iou;
    evaluation.per_image = NameImages(std::move(per_image), truths, options_.data);
    evaluation.protocol += fmt::format("; predictions in {}, read as {}; {}",
                                       options_.predictions.string(), reading, DescribeScoring());
    return evaluation;
  }

 private:
  void Select() {
    // The images may have been saved again since they were predicted.
    for (const bool by_picture : {true, false}) {
      by_picture_ = by_picture;
      if ((predicted_.training || !by_picture) && TrySelect()) return;
    }
    throw Error({options_.predictions,
                 fmt::format("holds no mask for an image of {}",
                             options_.split ? DescribeSplit(CanonicalSplit(*options_.split))
                                            : options_.data.string()),
                 "Name each mask as its image is named."});
  }

  // As `eval` chooses, but among the images that were predicted if the data has no such split.
  bool TrySelect() {
    const std::string all(kAllSplit);
    const std::string wanted = CanonicalSplit(options_.split.value_or(std::string(kValSplit)));
    if (options_.split && (wanted == all || source_.Has(wanted))) return Take(wanted, true);
    const bool has_val = by_picture_ ? source_.HasValidation() : source_.Has(wanted);
    if (!options_.split && has_val && !HasHeldOutPart() && Take(wanted, true)) return true;
    if (!Take(all, false)) return false;
    const bool recorded = wanted == kValSplit || wanted == kTrainSplit;
    if (recorded &&
        NarrowByRecord(selection_, options_.split, predicted_.training.value_or(TrainingRecord{})))
      return true;
    throw source_.NoSuchSplit(wanted);
  }

  // Whether the model held out other images than the val split, and all of those were predicted.
  bool HasHeldOutPart() {
    if (!by_picture_ || !predicted_.training || !source_.HeldOutOtherwise(*predicted_.training)) {
      return false;
    }
    Selection part{source_.Read(std::string(kAllSplit))};
    return NarrowByRecord(part, {}, *predicted_.training) &&
           !std::ranges::contains(predicted_.For(part.examples, true), nullptr);
  }

  bool Take(const std::string& split, bool whole) {
    std::vector<Example> examples = source_.Read(split);
    const std::vector<const Example*> found = predicted_.For(examples, by_picture_);
    const auto lacking = std::ranges::count(found, nullptr);
    if (lacking == std::ssize(found)) return false;
    Findings findings;
    selection_.description =
        lacking == 0 ? DescribeSplit(split) : "the part of the data that has predictions";
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (found[i] != nullptr) {
        selection_.examples.push_back(std::move(examples[i]));
      } else if (whole) {
        findings.errors.push_back(
            {examples[i].files.image, "has no prediction", "Predict every image of the split."});
      }
    }
    findings.ThrowErrors(options_.predictions);
    if (lacking > 0) {
      observer_.Warn(fmt::format("Only {} of the data's {} images have predictions.",
                                 selection_.examples.size(), examples.size()));
    }
    return true;
  }

  const PredictionsOptions& options_;
  ParallelFor& parallel_;
  Observer& observer_;
  PredictedMasks predicted_;
  SplitSource source_;
  Selection selection_;
  bool by_picture_ = true;
};

}  // namespace

Evaluation ScorePredictions(const PredictionsOptions& options, ParallelFor& parallel,
                            Observer& observer) {
  return PredictionScorer(options, parallel, observer).Score();
}

}  // namespace fcnseg
