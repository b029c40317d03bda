#pragma once

#include <optional>
#include <string>

#include "image/npy.h"
#include "predict/jobs.h"
#include "predict/objects.h"
#include "predict/painter.h"
#include "predict/strips.h"

namespace fcnseg {

// One image's rows of areas.csv and objects.csv.
struct TableRows {
  std::string areas;
  std::string objects;
};

// What is known of an image before it is predicted.
struct ImageFacts {
  Size size;
  TextTags tags;
  Georeference georeference;
  bool gaps = false;  // Some pixels may have no data, and so no label.
};

// Writes the files of one job. None appears before Finish. All failures throw Error.
class ResultWriter {
 public:
  // The first three must outlive it.
  ResultWriter(const Job& job, const PredictOptions& options, const Painter& painter,
               ImageFacts facts);

  [[nodiscard]] bool shows_image() const { return overlay_ || cutout_; }
  [[nodiscard]] bool has_gaps() const { return facts_.gaps; }

  void AddProbabilities(Rect rect, const FeatureMap& block);
  // The next rows, and those of the image as RGB if it shows them.
  void Add(Strip strip, Image shown);
  // The mask comes last, so that where it exists the job is complete.
  TableRows Finish();

 private:
  TableRows WriteObjects(IfExists if_exists);

  const Job& job_;
  const PredictOptions& options_;
  const Painter& painter_;
  ImageFacts facts_;
  std::optional<ImageWriter> mask_, overlay_, cutout_, confidence_;
  std::optional<NpyWriter> probabilities_;
  std::optional<ObjectFinder> finder_;
};

}  // namespace fcnseg
