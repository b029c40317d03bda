#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fcnseg/train.h"
#include "schema/pipeline.h"
#include "schema/preprocessing.h"

namespace fcnseg {

enum class OptimizerKind : std::uint8_t { kAdamW, kSgd, kAdam };
enum class InputOrder : std::uint8_t { kAuto, kRgb, kBgr };
enum class Decayed : std::uint8_t { kFilters, kAll };
enum class ScheduleKind : std::uint8_t { kPoly, kConstant };
enum class LossReduction : std::uint8_t { kMean, kPixels, kSum };

inline constexpr std::string_view kAuto = "auto";
inline constexpr std::string_view kNothing = "none";

struct Budget {
  enum class Unit : std::uint8_t { kIterations, kEpochs, kSeconds };
  Unit unit = Unit::kEpochs;
  double amount = 0;
};

// TrainSettings with every choice made. The values here are the defaults that suit all data.
struct Recipe {
  std::string model;
  int output_stride = 0;
  std::string weights;
  std::optional<std::string> only;
  Budget budget;
  WorkingResolution resolution;
  int batch = 0;
  int accumulate = 1;
  Size crop;
  OptimizerKind optimizer = OptimizerKind::kAdamW;
  double lr = 0;
  double weight_decay = 0;
  double val_fraction = 0;
  std::uint64_t seed = 0;
  Precision precision = Precision::kFloat32;

  std::string train_split = "train";
  std::string val_split{kAuto};
  std::string fold{kNothing};
  std::int64_t val_every = 0;

  bool whole_images = false;
  Pipeline augment = ParsePipeline("Standard");
  std::vector<double> mean;
  std::vector<double> deviation;
  InputOrder channel_order = InputOrder::kAuto;

  double momentum = 0.9;
  // Shrinking a bias or a normalisation does not regularise.
  Decayed decay_on = Decayed::kFilters;
  double backbone_lr_factor = 1;
  double head_lr_factor = 1;
  double aux_lr_factor = 1;
  double bias_lr_factor = 1;
  int freeze = 0;
  bool freeze_norms = false;

  ScheduleKind schedule = ScheduleKind::kPoly;
  double power = 0.9;
  double end_lr = 0;
  double warmup = 0.05;
  std::int64_t warmup_iters = 0;
  double warmup_start = 0.1;

  std::string class_weights{kAuto};
  LossReduction loss_reduction = LossReduction::kMean;
  std::vector<double> loss_weights;
  double loss_sampling = 1;
  std::vector<double> ohem_threshold = {0};
  std::int64_t ohem_min_kept = 10000;
  double dice = 0;
};

inline constexpr std::string_view kNoWeights = kNothing;

struct Fold {
  int number = 1;  // From 1.
  int count = 2;
};

// Reads "2/5", or "none". Throws OptionError.
[[nodiscard]] std::optional<Fold> ParseFold(std::string_view text);

// Reads "1,2.5" or "[1, 2.5]"; "auto" gives none. Throws OptionError, which names the `key`.
[[nodiscard]] std::vector<double> ParseNumbers(std::string_view key, std::string_view text);

// The numbers of a valid `class_weights`, or none if it is a word.
[[nodiscard]] std::vector<double> ListedClassWeights(std::string_view text);

// Throws OptionError for a setting that is out of range or at odds with another.
void Validate(const TrainSettings& settings);

// The settings that choose exactly `recipe`.
[[nodiscard]] TrainSettings ToSettings(const Recipe& recipe);

// Puts in each of the valid `settings` that is given, but for the budget and the resolution.
void Override(Recipe& recipe, const TrainSettings& settings);

}  // namespace fcnseg
