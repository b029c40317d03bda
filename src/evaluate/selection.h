#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/layout/layout.h"
#include "data/scan.h"
#include "fcnseg/evaluate.h"

namespace fcnseg {

// A data set whose splits are read only when they are needed, and once.
class SplitSource {
 public:
  // Throws Error if no pairs can be found, or they are in doubt.
  SplitSource(const std::filesystem::path& data, ParallelFor& parallel, Observer& observer);

  [[nodiscard]] bool Has(const std::string& split) const {
    return split != kAllSplit && splits_.contains(split);
  }
  // Whether training leaves the val split alone, which it cannot if there is no other.
  [[nodiscard]] bool HasValidation() const {
    return Has(std::string(kValSplit)) && splits_.size() > 1;
  }
  // Whether the model was trained on this data, but validated on other images than its val split.
  [[nodiscard]] bool HeldOutOtherwise(const TrainingRecord& training);
  [[nodiscard]] Error NoSuchSplit(const std::string& split) const;

  // A model's table, with the values that mean its classes in these examples. Throws Error.
  [[nodiscard]] LabelTable TableFor(const LabelTable& model, std::span<const Example> examples);
  // The table that training would use, from these examples if they are enough.
  [[nodiscard]] LabelTable OwnTable(std::span<const Example> examples);

  // One split, or all for kAllSplit. Throws Error if one of its pairs is faulty.
  [[nodiscard]] std::vector<Example> Read(const std::string& split);

 private:
  struct Part {
    std::vector<Pair> unread;
    std::vector<Example> examples;
    Findings findings;
  };
  // Every pair that is not faulty.
  std::vector<Example> ReadSound();
  std::vector<Example> Collect(std::string_view split, Findings& findings);

  Description data_;
  ParallelFor& parallel_;
  Observer& observer_;
  LabelHints hints_;
  std::map<std::string, Part> splits_;
};

// "the val split", or "all of the data".
[[nodiscard]] std::string DescribeSplit(const std::string& split);

struct Selection {
  std::vector<Example> examples;  // Never empty.
  std::string description;        // "the val split", "those held out in training", ...
};

// The pairs to score, as EvaluateOptions::split says. Throws Error if there is no such split.
[[nodiscard]] Selection SelectForScoring(SplitSource& source,
                                         const std::optional<std::string>& split,
                                         const TrainingRecord& training);

// Of all the data, keeps what the model's training held out or, for kTrainSplit, used. Returns
// false if `split` is given and the record shows no such part.
[[nodiscard]] bool NarrowByRecord(Selection& selection, const std::optional<std::string>& split,
                                  const TrainingRecord& training);

// An Evaluation of the selection that has no scores yet, and the start of its protocol. Warns if
// the model was trained on any of it, or on near duplicates.
[[nodiscard]] Evaluation BeginEvaluation(const Selection& selection,
                                         const std::optional<TrainingRecord>& training,
                                         Observer& observer);

// Gives each example's scores its name within `data`.
[[nodiscard]] std::vector<ImageScores> NameImages(std::vector<ImageScores> scores,
                                                  std::span<const Example> examples,
                                                  const std::filesystem::path& data);

}  // namespace fcnseg
