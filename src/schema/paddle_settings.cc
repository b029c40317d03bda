#include "schema/paddle_settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "fcnseg/error.h"
#include "schema/paddle_config.h"
#include "schema/recipe.h"
#include "schema/settings_file.h"

namespace fcnseg {
namespace {

using Kind = Transform::Kind;

constexpr Size kUsualSize = {512, 512};

// A data set's transforms. Without Normalize, the network sees the levels as they are.
struct Transforms {
  Pipeline pipeline;
  std::vector<double> mean = {0, 0, 0};
  std::vector<double> deviation = {1, 1, 1};
};

std::vector<double> Levels(const PaddleValue& shares) {
  std::vector<double> levels;
  for (const PaddleValue& share : shares.Items()) levels.push_back(255 * share.Number());
  if (levels.size() <= 1) return std::vector(3, levels.empty() ? 127.5 : levels[0]);
  if (levels.size() != 3) shares.Fail("expected three numbers", "Give one for each of RGB.");
  return levels;
}

Transforms ReadTransforms(const PaddleValue& dataset) {
  Transforms transforms;
  const std::vector<PaddleValue> items = dataset["transforms"].Items();
  for (const PaddleValue& item : items) {
    if (!item["type"].given() || Lowercase(item["type"].Text()) != "normalize") {
      Transform& transform =
          transforms.pipeline.emplace_back(ReadTransform(item.file(), item.node()));
      transform.SetSize(transform.SizeOr(kUsualSize));
      continue;
    }
    if (&item != &items.back()) item.Fail("Normalize is supported only last", "Move it there.");
    item.Allow({"type", "mean", "std"});
    transforms.mean = Levels(item["mean"]);
    transforms.deviation = Levels(item["std"]);
  }
  return transforms;
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& file) : config_(file) {}

  PaddleSettings Read() {
    config_.Allow({"_base_", "batch_size", "iters", "train_dataset", "val_dataset", "model",
                   "optimizer", "lr_scheduler", "loss"});
    Set("batch", config_["batch_size"], "1");
    if (config_["iters"].given()) Set("iters", config_["iters"]);
    ReadData(config_["train_dataset"], config_["val_dataset"]);
    ReadModel(config_["model"]);
    ReadOptimizer(config_["optimizer"]);
    ReadSchedule(config_["lr_scheduler"]);
    ReadLoss(config_["loss"]);
    return {Merge(settings_, ReadBuiltInRecipe("plain")), warnings_};
  }

 private:
  // A fault in the text is blamed on the line that it came `from`.
  void SetText(std::string_view key, const std::string& text, const PaddleValue& from) {
    try {
      Assign(settings_, key, text);
      Validate(settings_);
    } catch (const OptionError& error) {
      from.Fail(error.problem().cause, error.problem().remedy);
    }
  }
  void Set(std::string_view key, const PaddleValue& value, const char* usual = nullptr) {
    SetText(key, value.given() || usual == nullptr ? value.Text() : usual, value);
  }
  void SetNumbers(std::string_view key, const std::vector<double>& numbers,
                  const PaddleValue& from) {
    SetText(key, fmt::to_string(fmt::join(numbers, ",")), from);
  }

  void ReadData(const PaddleValue& train, const PaddleValue& val) {
    if (!train.given()) train.Fail("train_dataset is missing", "Add it, here or in a _base_.");
    for (const PaddleValue& dataset : {train, val}) {
      dataset.Allow({"type", "dataset_root", "mode", "transforms", "num_classes", "train_path",
                     "val_path", "test_path", "separator", "ignore_index", "img_channels", "edge"});
      dataset["edge"].Expect("False");
      dataset["img_channels"].Expect("3");
    }
    val["mode"].Expect("val");
    if (train["mode"].given() &&
        train["mode"].Choice({"train", "trainval", "trainaug"}) == "trainval") {
      settings_.train_split = "trainval";
      warnings_.emplace_back("trainval holds the val split, so images are held out instead.");
    }
    auto [pipeline, mean, deviation] = ReadTransforms(train);
    SetNumbers("mean", mean, train["transforms"]);
    SetNumbers("std", deviation, train["transforms"]);
    settings_.channel_order = "rgb";
    settings_.crop = FinalSize(pipeline, kUsualSize);
    settings_.whole_images = !settings_.crop;
    // So that --crop changes them.
    for (Transform& transform : pipeline) {
      if (transform.SizeOr({}) == settings_.crop) transform.SetSize({});
    }
    settings_.augment = ToText(pipeline);

    const Transforms scoring = ReadTransforms(val);
    if (val.given() && (scoring.mean != mean || scoring.deviation != deviation)) {
      val["transforms"].Fail("validation is normalised otherwise than training",
                             "Give both the same Normalize.");
    }
    ReadResolution(scoring.pipeline, val["transforms"]);
    if (!settings_.scale && std::ranges::none_of(pipeline, &Transform::SetsScale)) {
      warnings_.emplace_back("Training images are first resized as the validation images are.");
    }
  }

  void ReadResolution(const Pipeline& pipeline, const PaddleValue& transforms) {
    if (pipeline.empty()) settings_.scale = 1;
    const std::vector<PaddleValue> items = transforms.Items();
    for (std::size_t i = 0; i < pipeline.size(); ++i) {
      const Transform& transform = pipeline[i];
      const Kind kind = transform.kind;
      if (i > 0 || kind < Kind::kResize || kind > Kind::kResizeByShort) {
        items[i].Fail(fmt::format("{} is not supported in validation", items[i]["type"].Text()),
                      "It takes one of Resize, ResizeByLong and ResizeByShort, then Normalize.");
      }
      items[i].Allow({"type", "target_size", "keep_ratio", "long_size", "short_size"});
      if (kind == Kind::kResizeByLong) settings_.long_side = transform["long_size"];
      if (kind == Kind::kResizeByShort) settings_.short_side = transform["short_size"];
      if (kind != Kind::kResize) continue;
      const Size size = transform.SizeOr(kUsualSize);
      const bool fits_short = transform["keep_ratio"] > 0 && size.width != size.height;
      (fits_short ? settings_.short_side : settings_.long_side) =
          fits_short ? std::min(size.width, size.height) : std::max(size.width, size.height);
      warnings_.push_back(fmt::format(
          "Validation and prediction keep each image's shape, at a {} side of {}, in place of "
          "Resize. `eval --size {}` runs at exactly that size.",
          fits_short ? "shorter" : "longer",
          settings_.short_side.value_or(settings_.long_side.value_or(0)), ToString(size)));
    }
  }

  void ReadModel(const PaddleValue& model) {
    std::ignore = model["type"].Choice({"FastFCN"});
    model.Allow({"type", "backbone", "num_classes", "num_codes", "mid_channels", "use_jpu",
                 "aux_loss", "use_se_loss", "add_lateral", "pretrained"});
    model["num_codes"].Expect("32");
    model["mid_channels"].Expect("512");
    const PaddleValue backbone = model["backbone"];
    const bool deeper = backbone["type"].Choice({"ResNet50_vd", "ResNet101_vd"}) != "ResNet50_vd";
    backbone.Allow({"type", "output_stride", "multi_grid", "in_channels", "pretrained"});
    backbone["multi_grid"].Expect("1,1,1");
    backbone["in_channels"].Expect("3");
    if (backbone["output_stride"].given()) {
      std::ignore = backbone["output_stride"].Choice({"8", "16", "32"});
    }
    Set("output_stride", backbone["output_stride"], "8");
    Set("weights", model["pretrained"].given() ? model["pretrained"] : backbone["pretrained"],
        "none");
    pixel_outputs_ = model["aux_loss"].Flag(true) ? 2 : 1;
    has_presence_ = model["use_se_loss"].Flag(true);
    settings_.model =
        fmt::format("{}-resnet{}vd{}{}{}", model["use_jpu"].Flag(true) ? "fastfcn" : "encnet",
                    deeper ? 101 : 50, model["add_lateral"].Flag(false) ? "" : "+no-laterals",
                    pixel_outputs_ == 2 ? "" : "+no-aux", has_presence_ ? "" : "+no-se");
  }

  void ReadOptimizer(const PaddleValue& optimizer) {
    const std::string type = optimizer["type"].Choice({"sgd", "momentum", "adam", "adamw"});
    settings_.optimizer = type == "momentum" ? "sgd" : type;
    settings_.decay_on = "all";
    Set("weight_decay", optimizer["weight_decay"], type == "adamw" ? "0.01" : "0");
    if (settings_.optimizer == "sgd") {
      optimizer.Allow({"type", "weight_decay", "momentum", "use_nesterov"});
      optimizer["use_nesterov"].Expect("False");
      Set("momentum", optimizer["momentum"], "0.9");
    } else {
      optimizer.Allow({"type", "weight_decay", "beta1", "beta2", "epsilon"});
      optimizer["beta2"].Expect("0.999");
      optimizer["epsilon"].Expect("1e-8");
      Set("momentum", optimizer["beta1"], "0.9");
    }
  }

  void ReadSchedule(const PaddleValue& schedule) {
    std::ignore = schedule["type"].Choice({"PolynomialDecay"});
    schedule.Allow({"type", "learning_rate", "power", "end_lr", "decay_steps", "cycle",
                    "warmup_iters", "warmup_start_lr"});
    schedule["cycle"].Expect("False");
    Set("lr", schedule["learning_rate"]);
    Set("power", schedule["power"], "0.9");
    Set("end_lr", schedule["end_lr"], "0");
    if (schedule["warmup_iters"].given()) {
      Set("warmup_iters", schedule["warmup_iters"]);
      SetNumbers("warmup_start",
                 {schedule["warmup_start_lr"].Number() / schedule["learning_rate"].Number()},
                 schedule["warmup_start_lr"]);
    }
    schedule["decay_steps"].Expect(
        fmt::to_string(settings_.iters.value_or(0) - settings_.warmup_iters.value_or(0)));
  }

  // The outputs' losses must agree on these.
  template <typename T>
  static void Agree(std::set<T>& seen, T value, const PaddleValue& type, std::string_view key) {
    seen.insert(std::move(value));
    if (seen.size() == 1) return;
    type.Fail(fmt::format("losses that differ in {} are not supported", key), "Give all the same.");
  }

  void ReadLoss(const PaddleValue& loss) {
    loss.Allow({"types", "coef"});
    const std::vector<PaddleValue> types = loss["types"].Items();
    std::vector<double> coefficients;
    for (const PaddleValue& item : loss["coef"].Items()) coefficients.push_back(item.Number());
    const std::size_t outputs = pixel_outputs_ + (has_presence_ ? 1 : 0);
    if (coefficients.size() != outputs || (types.size() != outputs && types.size() != 1)) {
      loss.Fail(fmt::format("the model has {}, but the loss has {} and {} under coef",
                            Counted(static_cast<int>(outputs), "output"),
                            Counted(std::ssize(types), "type"), coefficients.size()),
                "Give a type and a coef for each output.");
    }
    SetNumbers("loss_weights", coefficients, loss["coef"]);

    std::vector<double> thresholds;
    std::set<std::string> weights;
    std::set<double> least_kept;
    for (std::size_t i = 0; i < outputs; ++i) {
      const PaddleValue& type = types[std::min(i, types.size() - 1)];
      type["ignore_index"].Expect(
          fmt::to_string(config_["train_dataset"]["ignore_index"].Number(255)));
      if (i == pixel_outputs_) {
        std::ignore = type["type"].Choice({"SECrossEntropyLoss"});
        type.Allow({"type", "ignore_index"});
        continue;
      }
      thresholds.push_back(ReadPixelLoss(type));
      const PaddleValue weight = type["weight"];
      SetText("class_weights",
              weight.given() ? type.file().Joined(weight.node(), "weights") : "none", weight);
      Agree(weights, settings_.class_weights.value_or(""), type, "weight");
      if (thresholds.back() > 0) Agree(least_kept, type["min_kept"].Number(1e4), type, "min_kept");
    }
    if (std::ranges::min(thresholds) == std::ranges::max(thresholds)) thresholds.resize(1);
    SetNumbers("ohem_threshold", thresholds, loss["types"]);
  }

  // Gives its threshold for hard pixels, or 0.
  double ReadPixelLoss(const PaddleValue& loss) {
    if (loss["type"].Choice({"CrossEntropyLoss", "OhemCrossEntropyLoss"}) == "CrossEntropyLoss") {
      loss.Allow({"type", "weight", "ignore_index", "top_k_percent_pixels", "avg_non_ignore"});
      loss["top_k_percent_pixels"].Expect("1");
      loss["avg_non_ignore"].Expect("True");
      return 0;
    }
    loss.Allow({"type", "thresh", "min_kept", "ignore_index"});
    // PaddleSeg then mines nothing.
    if (loss["min_kept"].Number(1) == 0) return 0;
    Set("ohem_min_kept", loss["min_kept"], "10000");
    // Its 0 keeps just the hardest pixels, where ours keeps all.
    const double threshold = loss["thresh"].Number(0.7);
    return threshold == 0 ? 1e-30 : threshold;
  }

  PaddleValue config_;
  TrainSettings settings_;
  std::vector<std::string> warnings_;
  std::size_t pixel_outputs_ = 1;
  bool has_presence_ = false;
};

}  // namespace

PaddleSettings ReadPaddleSettings(const std::filesystem::path& file) { return Reader(file).Read(); }

}  // namespace fcnseg
