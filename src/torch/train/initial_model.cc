#include "torch/train/initial_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/problems.h"
#include "base/text.h"
#include "data/image_statistics.h"
#include "graph/initial_weights.h"
#include "image/photo.h"
#include "interop/seed.h"
#include "models/catalog.h"
#include "torch/train/memory_estimate.h"

namespace fcnseg {
namespace {

void RequireCount(std::string_view key, std::size_t given, Index wanted, std::string_view noun,
                  bool one_serves_all) {
  if (given == 0 || static_cast<Index>(given) == wanted || (given == 1 && one_serves_all)) return;
  throw OptionError(
      {.cause = fmt::format("{} has {} for {}", key, Counted(static_cast<Index>(given), "number"),
                            Counted(wanted, noun)),
       .remedy = "Give one for each."});
}

void RequireFit(const Recipe& recipe, const Graph& graph, PixelFormat format) {
  const std::vector<Output>& outputs = graph.outputs();
  RequireCount("loss_weights", recipe.loss_weights.size(), std::ssize(outputs), "output", false);
  RequireCount("ohem_threshold", recipe.ohem_threshold.size(),
               std::ranges::count(outputs, Target::kPixels, &Output::target), "pixel output", true);
  RequireCount("class_weights", ListedClassWeights(recipe.class_weights).size(), graph.classes(),
               "class", false);
  RequireCount("mean", recipe.mean.size(), format.channels, "channel", true);
  RequireCount("std", recipe.deviation.size(), format.channels, "channel", true);
  const bool distorts =
      std::ranges::count(recipe.augment, Transform::Kind::kRandomDistort, &Transform::kind) > 0;
  if (format == PixelFormat{} || (!distorts && recipe.channel_order != InputOrder::kBgr)) return;
  throw OptionError({.cause = fmt::format("{} needs 8-bit RGB, and the images are {}",
                                          distorts ? "RandomDistort" : "bgr", ToString(format)),
                     .remedy = "Leave it out. The transform Standard varies any kind of image."});
}

// The recipe lists the channels as the image has them, whatever order the network takes.
Preprocessing WithRecipesInput(const Preprocessing& expected, const Recipe& recipe) {
  Preprocessing chosen = expected;
  std::vector<int>& order = chosen.channel_order;
  // NOLINTNEXTLINE(modernize-use-ranges): a GPU host's g++ 12 has no ranges::iota.
  if (recipe.channel_order != InputOrder::kAuto) std::iota(order.begin(), order.end(), 0);
  if (recipe.channel_order == InputOrder::kBgr) std::ranges::reverse(order);
  for (std::size_t c = 0; c < order.size(); ++c) {
    const auto choose = [&](const std::vector<double>& given, const std::vector<float>& usual) {
      if (!given.empty()) return static_cast<float>(given[order[c] % given.size()]);
      return usual[std::ranges::find(expected.channel_order, order[c]) -
                   expected.channel_order.begin()];
    };
    chosen.mean[c] = choose(recipe.mean, expected.mean);
    chosen.deviation[c] = choose(recipe.deviation, expected.deviation);
  }
  return chosen;
}

}  // namespace

Model InitialModel(const Recipe& recipe, const Dataset& dataset, const Partition& partition,
                   const Site& site, ParallelFor& parallel, Observer& observer) {
  const LabelTable& labels = dataset.labels;
  const Architecture architecture = FindArchitecture(recipe.model, recipe.output_stride);
  Model model{.architecture = recipe.model,
              .graph = BuildGraph(architecture, labels.size(), dataset.format.channels),
              .labels = labels};
  RequireFit(recipe, model.graph, dataset.format);
  CheckTrainingMemory(model.graph, recipe, dataset.format, partition, site, false, observer);
  Seed seed;
  if (recipe.weights != kNoWeights) {
    seed = LoadSeed(recipe.weights, architecture, model.graph, labels, observer);
  }
  model.weights = InitialWeights(model.graph, recipe.seed, std::move(seed.weights));
  const Preprocessing expected =
      FitPreprocessing(seed.preprocessing, partition.train, dataset.format, parallel);
  model.preprocessing = WithRecipesInput(expected, recipe);
  if (dataset.format != PixelFormat{} || model.preprocessing != expected) {
    observer.Note(fmt::format("Images: {}, taken as {}", ToString(dataset.format),
                              DescribeNormalisation(model.preprocessing)));
  }
  model.preprocessing.resolution = recipe.resolution;
  return model;
}

}  // namespace fcnseg
