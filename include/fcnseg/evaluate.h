#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fcnseg/compute.h"
#include "fcnseg/inference.h"
#include "fcnseg/observer.h"
#include "fcnseg/scores.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

struct EvaluateOptions {
  std::filesystem::path model;  // A model file, a run folder or a published name.
  std::filesystem::path data;   // A folder, or a YAML file that describes one.
  // A split's name, or "all". By default the validation split, or else the images that the model's
  // training held out, or else those that it never trained on.
  std::optional<std::string> split;
  Inference inference;
  Compute compute;
  std::optional<std::filesystem::path> report;  // An HTML file to write.
  bool overwrite = false;                       // Replace that file if it exists.
};

// What predicted masks hold. On ADE20K, class number 0 is the data's value 1.
enum class PredictedValues : std::uint8_t { kNumbers, kData };

struct PredictionsOptions {
  std::filesystem::path predictions;  // A folder of masks, named as their images are.
  std::filesystem::path data;
  // A split's name, or "all". By default the validation split if it was predicted, or else the
  // images that were.
  std::optional<std::string> split;
  std::optional<PredictedValues> values;  // By default, inferred.
  int threads = 0;
};

// The IoU of the pixels that lie within 2% of the image's diagonal of their class's border.
struct BoundaryScores {
  std::optional<double> mean;
  std::vector<std::optional<double>> classes;
};

// The scores of one image alone.
struct ImageScores {
  std::string file;  // Relative to the data, as in a run's split.json.
  std::optional<double> miou;
  std::optional<double> pixel_accuracy;
  std::vector<std::optional<double>> iou;  // By class.
};

struct Evaluation {
  Scores scores;
  BoundaryScores boundary_iou;
  std::vector<std::filesystem::path> images;  // Those that were scored.
  int training_images = 0;  // How many of them the model or an ancestor was trained on.
  std::string protocol;     // What was scored and how, in a sentence.
  // How many of the other images training found to be near duplicates or neighbors of its own.
  int near_duplicate_images = 0;
  std::vector<ImageScores> per_image;  // In the order of `images`.
};

// One JSON object, as `fcnseg eval --json` prints it.
[[nodiscard]] std::string ToJson(const Evaluation& evaluation);

// Scores a model at the masks' own resolution. Throws Error on any fault in the scored pairs.
[[nodiscard]] Evaluation Evaluate(const EvaluateOptions& options, Observer& observer);

// Scores any tool's masks in the same way.
[[nodiscard]] Evaluation EvaluatePredictions(const PredictionsOptions& options, Observer& observer);

}  // namespace fcnseg
