#include "torch/train/defaults.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "fcnseg/error.h"
#include "interop/seed.h"
#include "kernels/arithmetic.h"
#include "models/catalog.h"
#include "torch/train/schedule.h"

namespace fcnseg {
namespace {

// docs/choosing.md has the trials behind these.
constexpr std::string_view kUsualModel = "unet-resnet34+scores";
constexpr double kUsualModelsCost = 1.45;  // Against ResNet-18's.
constexpr double kMostPixelsAtFullSize = 1024 * 1024;
constexpr int kLeastCropSide = 160;
constexpr int kMostCropSide = 320;
constexpr double kLongSidePerCrop = 1.2;
constexpr double kStepsWanted = 700;
constexpr int kBatch = 4;
constexpr double kEpochs = 20;
constexpr double kLeastIterations = 400;

template <typename Measure>
int MedianOf(std::span<const Example> examples, const Measure& measure) {
  std::vector<int> values;
  for (const Example& example : examples) values.push_back(measure(example.size));
  return Median(std::move(values));
}

// The resolution in the middle of what a transform that sets the scale makes of the images.
std::optional<WorkingResolution> ResolutionAfter(const Transform& transform, Size crop) {
  using Kind = Transform::Kind;
  using Rule = WorkingResolution::Rule;
  const Kind kind = transform.kind;
  if (kind == Kind::kStandard || !transform.SetsScale()) return std::nullopt;
  if (kind == Kind::kResizeByLong) return {{Rule::kLongSide, transform["long_size"]}};
  if (kind == Kind::kResizeByShort) return {{Rule::kShortSide, transform["short_size"]}};
  if (kind == Kind::kResize || kind == Kind::kScalePadding) {
    const auto [width, height] = transform.SizeOr(crop);
    return {{Rule::kLongSide, static_cast<double>(std::max(width, height))}};
  }
  return {{kind == Kind::kRandomShortSide ? Rule::kShortSide : Rule::kLongSide,
           std::round(std::sqrt(transform["min_value"] * transform["max_value"]))}};
}

WorkingResolution ChooseResolution(const TrainSettings& settings, std::span<const Example> examples,
                                   int crop_side) {
  using Rule = WorkingResolution::Rule;
  if (settings.scale) return {Rule::kScale, *settings.scale};
  if (settings.long_side) return {Rule::kLongSide, static_cast<double>(*settings.long_side)};
  if (settings.short_side) return {Rule::kShortSide, static_cast<double>(*settings.short_side)};

  // Images of one size come from one instrument, whose pixels have a physical size.
  const Size first = examples[0].size;
  const auto is_alike = [&](const Example& example) {
    return example.size == first || example.size == Size{first.height, first.width};
  };
  const auto is_window = [](const Example& example) {
    return example.files.image_page.is_window();
  };
  if (std::ranges::any_of(examples, is_window)) return {Rule::kScale, 1};
  if (std::ranges::all_of(examples, is_alike)) {
    // Whole divisors, until a crop sees enough of the scene.
    const double excess = static_cast<double>(first.area()) / kMostPixelsAtFullSize;
    return {Rule::kScale, 1 / std::ceil(std::sqrt(excess))};
  }
  const int usual = MedianOf(examples, [](Size size) { return std::max(size.width, size.height); });
  return {Rule::kLongSide, std::min<double>(usual, std::round(kLongSidePerCrop * crop_side))};
}

// In a short time, more steps on smaller crops learn more.
int ChooseCropSide(const Recipe& recipe, const Hardware& hardware) {
  if (recipe.budget.unit != Budget::Unit::kSeconds) return kMostCropSide;
  const double pixels = recipe.budget.amount * hardware.pixels_per_second / kUsualModelsCost;
  const double side = std::sqrt(pixels / (kStepsWanted * recipe.batch));
  return static_cast<int>(
      std::clamp<double>(32 * std::round(side / 32), kLeastCropSide, kMostCropSide));
}

Size ChooseCrop(const WorkingResolution& resolution, std::span<const Example> examples, int most) {
  const auto side = [&](int Size::* axis) {
    const int usual = MedianOf(examples, [&](Size size) { return resolution.For(size).*axis; });
    return std::min(RoundUp(usual, 32), most);
  };
  return {side(&Size::width), side(&Size::height)};
}

void ChooseSizes(const TrainSettings& settings, std::span<const Example> examples,
                 const Hardware& hardware, Recipe& recipe) {
  const int side = settings.crop ? kMostCropSide : ChooseCropSide(recipe, hardware);
  recipe.resolution = ChooseResolution(settings, examples, side);
  const Size usual = ChooseCrop(recipe.resolution, examples, side);
  const std::optional<Size> fixed = FinalSize(recipe.augment, usual);
  recipe.crop = settings.crop.value_or(fixed.value_or(usual));
  if (recipe.whole_images && fixed &&
      std::ranges::count(recipe.augment, Transform::Kind::kRandomPaddingCrop, &Transform::kind) >
          0) {
    throw OptionError({.cause = "whole_images and RandomPaddingCrop exclude each other",
                       .remedy = "Give --augment without it."});
  }
  if (settings.scale || settings.long_side || settings.short_side) return;
  for (const Transform& transform : recipe.augment) {
    recipe.resolution = ResolutionAfter(transform, recipe.crop).value_or(recipe.resolution);
  }
}

Budget ChooseBudget(const TrainSettings& settings, std::size_t images, int batch) {
  if (settings.iters) return {Budget::Unit::kIterations, static_cast<double>(*settings.iters)};
  if (settings.epochs) return {Budget::Unit::kEpochs, *settings.epochs};
  if (settings.seconds) return {Budget::Unit::kSeconds, *settings.seconds};
  if (kEpochs * static_cast<double>(images) / batch < kLeastIterations) {
    return {Budget::Unit::kIterations, kLeastIterations};
  }
  return {Budget::Unit::kEpochs, kEpochs};
}

}  // namespace

std::string ChooseModel(const TrainSettings& settings, Observer& observer) {
  if (settings.model) return *settings.model;
  if (!settings.weights) return std::string(kUsualModel);
  std::vector<std::string> unets = ArchitectureNames();
  std::erase_if(unets, [](const std::string& name) { return !name.starts_with("unet-"); });
  // From random weights, the shallowest learns soonest.
  const bool random = Lowercase(*settings.weights) == kNoWeights;
  return (random ? unets[0] : ModelFitting(*settings.weights, unets, observer)) + "+scores";
}

Architecture ChooseArchitecture(const TrainSettings& settings) {
  return FindArchitecture(settings.model.value_or(std::string(kUsualModel)),
                          settings.output_stride);
}

double EstimateSpeed(Device device, int threads) {
  if (device == Device::kCuda) return 5e7;
  // Only CPUs with AVX-512 have the large cache. Each further thread adds a little less.
  return (kernels::HasLargeCache() ? 8e5 : 4.7e5) * std::pow(threads, 0.85);
}

Recipe ChooseRecipe(const TrainSettings& settings, std::span<const Example> examples,
                    const Hardware& hardware) {
  const Architecture architecture = ChooseArchitecture(settings);
  const int ranks = hardware.ranks;
  const int accumulate = settings.accumulate.value_or(1);
  const int parts = ranks * accumulate;
  const int batch = settings.batch.value_or(RoundUp(kBatch, parts));
  if (batch < parts) {
    throw OptionError(
        {.cause = fmt::format("a batch of {} cannot be shared by {} in {}", batch,
                              Counted(ranks, "rank"), Counted(accumulate, "pass")),
         .remedy = fmt::format(
             "--batch counts the samples of all ranks and passes: give {} or more.", parts)});
  }
  Recipe recipe{
      .output_stride = architecture.output_stride,
      .weights = architecture.pretrained,
      .budget = ChooseBudget(settings, examples.size(), batch),
      .batch = batch,
      .val_fraction = 0.2,
      .precision = hardware.device == Device::kCuda ? Precision::kFast : Precision::kFloat32,
      .dice = 1};
  Override(recipe, settings);
  recipe.model = architecture.name;
  if (Lowercase(recipe.weights) == kNoWeights) recipe.weights = kNoWeights;

  // These defaults depend on other settings.
  ChooseSizes(settings, examples, hardware, recipe);
  const bool sgd = recipe.optimizer == OptimizerKind::kSgd;
  recipe.lr = settings.lr.value_or((sgd ? 0.02 : 0.002) / (architecture.normalised ? 1 : 10));
  recipe.weight_decay =
      settings.weight_decay.value_or(recipe.optimizer == OptimizerKind::kAdamW ? 0.01 : 1e-4);
  if (recipe.warmup_iters > 0) recipe.warmup = 0;
  return recipe;
}

void FitToPartition(const TrainSettings& settings, const Partition& partition, int classes,
                    Recipe& recipe) {
  if (!settings.backbone_lr_factor && recipe.weights != kNoWeights) {
    // A pretrained backbone needs only adjusting. With few images of a class, it would learn those
    // by heart and forget what it knew.
    std::vector<int> images = CountPixels(partition.train, classes).images;
    std::erase(images, 0);
    const double usual = images.empty() ? 0 : Median(std::move(images));
    recipe.backbone_lr_factor = std::clamp(std::round(1.25 * std::sqrt(usual)), 4.0, 15.0) / 100;
  }
  // Ten crops for each image that is scored keep validation to about a twentieth of the time.
  constexpr Index kCropsPerScored = 10;
  constexpr Index kLeastImagesThatMatter = 20;
  const Index scored = std::ssize(partition.validation);
  if (settings.val_every || recipe.budget.unit == Budget::Unit::kSeconds ||
      scored < kLeastImagesThatMatter) {
    return;
  }
  const Schedule usual(recipe.budget, std::ssize(partition.train), scored, recipe.batch);
  const Index steps = CeilDiv(kCropsPerScored * scored, recipe.batch);
  if (steps > usual.total_steps() / usual.ValidationsDue(1)) recipe.val_every = steps;
}

std::vector<float> ChooseClassWeights(std::string_view setting,
                                      std::span<const std::int64_t> pixels) {
  if (const std::vector<double> listed = ListedClassWeights(setting); !listed.empty()) {
    return {listed.begin(), listed.end()};
  }
  const std::string rule = Lowercase(Trim(setting));
  if (rule == kNothing) return std::vector<float>(pixels.size(), 1);
  const auto present = std::ranges::count_if(pixels, [](std::int64_t count) { return count > 0; });
  const double mean = std::reduce(pixels.begin(), pixels.end(), 0.0) / static_cast<double>(present);
  // Full inverse frequency would buy the rare classes' recall with their precision.
  constexpr double kPower = 0.3;
  constexpr double kMostWeight = 10;
  const auto most = static_cast<double>(std::ranges::max(pixels));
  std::vector<float> weights;
  for (const std::int64_t count : pixels) {
    const auto own = static_cast<double>(std::max<std::int64_t>(count, 1));
    weights.push_back(static_cast<float>(
        rule == kAuto ? std::clamp(std::pow(most / own, kPower), 1.0, kMostWeight) : mean / own));
  }
  return weights;
}

}  // namespace fcnseg
