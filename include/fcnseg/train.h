#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/compute.h"
#include "fcnseg/observer.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

// What is left empty comes from the config file, or else is chosen to suit the data.
struct TrainSettings {
  std::optional<std::string> model;  // As in ListModels().
  std::optional<int> output_stride;
  // To start from: a model, a checkpoint, a Hugging Face repository, or "none".
  std::optional<std::string> weights;

  // Classes to learn, as in "person,dog". The others are background.
  std::optional<std::string> only;

  // The budget: at most one of these.
  std::optional<std::int64_t> iters;
  std::optional<double> epochs;
  std::optional<double> seconds;

  // The working resolution: at most one of these.
  std::optional<double> scale;
  std::optional<int> long_side;
  std::optional<int> short_side;

  std::optional<int> batch;       // Of all ranks together.
  std::optional<int> accumulate;  // Passes that share each batch, to save memory.
  std::optional<Size> crop;
  std::optional<std::string> optimizer;  // "adamw", "sgd" or "adam".
  std::optional<double> lr;
  std::optional<double> weight_decay;
  std::optional<double> val_fraction;  // Held out where the data has no validation split.
  std::optional<std::uint64_t> seed;
  std::optional<Precision> precision;  // By default kFast on a GPU, and kFloat32 on a CPU.

  // docs/recipes.md describes the rest. An empty list of numbers is "auto".
  std::optional<std::string> train_split;  // As in "trainval" or "train,extra".
  std::optional<std::string> val_split;    // A name, "auto" or "none".
  std::optional<std::string> fold;         // As in "2/5", or "none".
  std::optional<std::int64_t> val_every;   // In steps.

  std::optional<bool> whole_images;
  std::optional<std::string> augment;  // A YAML list of transforms, or "none".
  std::optional<std::vector<double>> mean;
  std::optional<std::vector<double>> deviation;  // A config file's "std".
  std::optional<std::string> channel_order;      // "auto", "rgb" or "bgr".

  std::optional<double> momentum;
  std::optional<std::string> decay_on;  // "filters" or "all".
  std::optional<double> backbone_lr_factor;
  std::optional<double> head_lr_factor;
  std::optional<double> aux_lr_factor;
  std::optional<double> bias_lr_factor;
  std::optional<int> freeze;  // How many of the backbone's first stages.
  std::optional<bool> freeze_norms;

  std::optional<std::string> schedule;  // "poly" or "constant".
  std::optional<double> power;
  std::optional<double> end_lr;
  std::optional<double> warmup;  // A share of the budget.
  std::optional<std::int64_t> warmup_iters;
  std::optional<double> warmup_start;  // A share of the learning rate.

  std::optional<std::string> class_weights;   // "auto", "none", "balanced", or as in "1,2.5".
  std::optional<std::string> loss_reduction;  // "mean", "pixels" or "sum".
  std::optional<std::vector<double>> loss_weights;
  std::optional<double> loss_sampling;
  std::optional<std::vector<double>> ohem_threshold;
  std::optional<std::int64_t> ohem_min_kept;
  std::optional<double> dice;
};

struct TrainOptions {
  // A folder, or a YAML file that describes one. It may be empty if `config` names the data.
  std::filesystem::path data;
  std::filesystem::path out;  // The run folder: new or empty.
  // A config file, ours or PaddleSeg's, or the name of a built-in recipe.
  std::optional<std::filesystem::path> config;
  TrainSettings settings;
  int threads = 0;               // 0 uses every core that the process may use.
  std::optional<Device> device;  // By default a GPU, if the build and the machine have one.
  // Carries on the run in `out`, with its own settings. `data` is needed only if it has moved.
  bool resume = false;
  std::optional<double> checkpoint_seconds;  // Between checkpoints. By default from 10 to 300.
};

struct TrainResult {
  std::filesystem::path model;  // The best on validation.
  std::int64_t iterations = 0;
  double median_step_ms = 0;  // Data loading included.
  std::optional<double> best_miou;
};

// Reads "90", "90s", "5m" or "1.5h" as seconds. Throws OptionError.
[[nodiscard]] double ParseDuration(std::string_view text);

// Checks all the data, then trains. If the observer asks to stop, it saves a checkpoint and throws
// Cancelled. Defined in fcnseg::train, which links LibTorch.
[[nodiscard]] TrainResult Train(const TrainOptions& options, Observer& observer);

}  // namespace fcnseg
