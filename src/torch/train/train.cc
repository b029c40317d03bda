#include "fcnseg/train.h"

#include <fmt/format.h>
#include <torch/version.h>

#include <algorithm>

#include "base/hash.h"
#include "base/machine.h"
#include "base/problems.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "interop/seed.h"
#include "schema/settings_file.h"
#include "torch/train/config.h"
#include "torch/train/defaults.h"
#include "torch/train/initial_model.h"
#include "torch/train/memory_estimate.h"
#include "torch/train/relay.h"
#include "torch/train/resumption.h"
#include "torch/train/train_on_ranks.h"
#include "torch/train/training_loop.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// Whatever can be refused without reading the data is refused here.
Request RequestOf(const TrainOptions& options, int ranks, Observer& observer) {
  Validate(options.settings);
  if (!(options.checkpoint_seconds.value_or(0) >= 0)) {
    throw OptionError({.cause = "the time between checkpoints cannot be negative",
                       .remedy = "Give 0 for one after every step."});
  }
  Request request = ApplyConfig(options, ranks, observer);
  if (request.data.empty() && !options.resume) {
    throw OptionError(
        {.cause = "DATA is required", .remedy = "Only a PaddleSeg config names its own data."});
  }
  const TrainSettings& settings = request.settings;
  Validate(settings);
  std::ignore = ChooseArchitecture(settings);
  std::ignore = ResolveThreads(options.threads);
  return request;
}

// For `--resume` in another working folder.
Request WithWholePaths(Request request) {
  request.data = fs::absolute(request.data);
  auto& weights = request.settings.weights;
  if (std::error_code ignored; weights && fs::exists(*weights, ignored)) {
    weights = fs::absolute(*weights).string();
  }
  return request;
}

// A resumed run keeps its number of threads where it can, since sums depend on it.
int ChooseThreads(int asked, const Ranks& ranks, const Remains& remains) {
  if (asked != 0) return asked;
  const int cores = std::max(AvailableCores() / ranks.seat().ranks_on_cores, 1);
  int earlier = remains.request.threads;
  if (const auto& checkpoint = remains.checkpoint;
      checkpoint && checkpoint->platform.ranks == ranks.size()) {
    earlier = checkpoint->platform.threads;
  }
  return earlier == 0 ? cores : std::min(cores, earlier);
}

Dataset ReadData(const Request& request, ParallelFor& parallel, Observer& observer) {
  const auto& only = request.settings.only;
  Dataset dataset = OpenDataset(request.data, parallel, observer,
                                only ? ParseClassList(*only) : std::vector<std::string>());
  for (const Problem& warning : Abridged(dataset.findings.warnings, 1)) {
    observer.Warn(warning.Message());
  }
  dataset.findings.ThrowErrors(request.data);
  return dataset;
}

bool IsSplitApart(const Partition& partition) {
  return std::ranges::none_of(partition.train, [&](const Example& example) {
    return example.files.split == partition.validation[0].files.split;
  });
}

// Each rank reads the files for itself, perhaps from a disk of its own.
void RequireSameStart(const SavedRun& start, Ranks& ranks) {
  if (ranks.size() == 1) return;
  std::uint64_t hash =
      HashOf(ToYaml(start.request.settings), Digest(start.data) + start.position.step);
  for (const auto& [name, tensor] : start.model.weights) hash = HashOf(tensor.values(), hash);
  const std::vector<std::int64_t> hashes = ranks.Gather(static_cast<std::int64_t>(hash));
  const auto odd = std::ranges::adjacent_find(hashes, std::not_equal_to());
  if (odd == hashes.end()) return;
  throw Error(
      {.cause = fmt::format("rank {} has other data, settings or weights than rank 0",
                            odd - hashes.begin() + 1),
       .remedy =
           "Give all ranks the same command and files. To resume, all need the run's folder."});
}

void Describe(const Recipe& recipe, const Site& site, Observer& observer) {
  observer.Note(fmt::format(
      "Model: {} from {}; images at {}, in batches of {} {}{}", recipe.model,
      recipe.weights == kNoWeights ? "random weights"
                                   : recipe.weights.substr(0, recipe.weights.find("#sha")),
      recipe.resolution.ToString(), recipe.batch,
      recipe.whole_images ? "whole images" : "crops of " + ToString(recipe.crop),
      recipe.accumulate > 1 ? fmt::format(", in {} passes", recipe.accumulate) : ""));
  observer.Note(
      fmt::format("Learning: at a rate of {:g}, and {:g} in the backbone, from cross-entropy{}. "
                  "config.yaml has "
                  "every setting.",
                  recipe.lr * recipe.head_lr_factor, recipe.lr * recipe.backbone_lr_factor,
                  recipe.dice > 0 ? " and Dice" : ""));
  const bool mixed = site.arithmetic == Arithmetic::kMixed;
  observer.Note(fmt::format(
      "Device: {}, in {}; {}{}", site.device->Name(),
      mixed ? site.device->SixteenBits() : "float32",
      site.ranks.size() > 1 ? fmt::format("{} ranks, each with ", site.ranks.size()) : "",
      Counted(site.threads, "thread")));
  if (recipe.precision == Precision::kFast && !mixed) {
    observer.Warn("This device is no faster in 16 bits; training in f32.");
  }
}

// One process's part in a run, from its request to its end.
struct Sitting {
  const TrainOptions& options;
  Ranks& ranks;
  Observer& observer;
  const Stopwatch clock;
  std::optional<RunFolder> folder;
  bool began = false;
  // Ranks cannot agree to stop before they have all read the data.
  Relay setup{observer, {.speech = ranks.leads(), .stops = ranks.size() == 1}};

  // Takes the folder, and finds what there is to go on from.
  Remains Claim(const Request& asked) {
    if (!options.resume) {
      if (ranks.leads()) folder.emplace(options.out, WithWholePaths(asked));
      return {asked};
    }
    if (ranks.leads()) folder.emplace(options.out);
    Remains remains = ReadRemains(options.out, setup);
    remains.request = ResumedRequest(remains.request, asked);
    if (fs::exists(remains.request.data)) return remains;
    throw Error(
        {remains.request.data, "is not there",
         fmt::format("If the data has moved, give its new place: `fcnseg train DATA --resume {}`.",
                     options.out.string())});
  }

  TrainResult Run() {
    const Request asked = RequestOf(options, ranks.size(), setup);
    const auto device = OpenDevice(options.device, ranks.seat().rank_on_host);
    Remains remains = Claim(asked);
    auto& [request, checkpoint] = remains;
    ThreadPool pool(ChooseThreads(options.threads, ranks, remains));
    const Dataset dataset = ReadData(request, pool, setup);
    request.settings.model = ChooseModel(request.settings, setup);
    Hardware hardware{ranks.size(), device->id().is_cpu() ? Device::kCpu : Device::kCuda};
    hardware.pixels_per_second = EstimateSpeed(hardware.device, pool.workers());
    ranks.Sum(std::span(&hardware.pixels_per_second, 1));
    Recipe recipe = ChooseRecipe(request.settings, dataset.examples, hardware);
    TrainingRecord record;
    // The default weights are a classifier's, which has no record.
    if (!checkpoint && request.settings.weights && recipe.weights != kNoWeights) {
      record = ReadTrainingRecord(recipe.weights, setup);
    }
    const Partition partition = checkpoint
                                    ? ResumePartition(*checkpoint, dataset, recipe, setup)
                                    : PartitionForTraining(dataset, recipe, record, pool, setup);
    FitToPartition(request.settings, partition, dataset.labels.size(), recipe);
    if (options.settings.val_fraction && !checkpoint && IsSplitApart(partition)) {
      setup.Warn(
          "--val-fraction is not used, since a split validates. To hold images out "
          "instead, give --val-split none or --train-split trainval.");
    }
    setup.Note(fmt::format("Data: {} to train on and {} to validate on; {}: {}",
                           Counted(std::ssize(partition.train), "image"),
                           partition.validation.size(), Counted(dataset.labels.size(), "class"),
                           Listed(dataset.labels.Names(), 12)));
    const Site site{device, ranks, ranks.size() > 1 ? device->Join(ranks) : ranks,
                    device->ArithmeticFor(recipe.precision), pool.workers()};
    SavedRun start{
        .request = {fs::absolute(request.data), ToSettings(recipe)},
        .platform = {device->Name(), "fcnseg " FCNSEG_VERSION " with LibTorch " TORCH_VERSION,
                     site.threads, ranks.size()},
        .data = RecordOf(partition, request.data)};
    if (checkpoint) {
      AnnounceResumption(*checkpoint, start.request.settings, start.platform, setup);
      CheckTrainingMemory(checkpoint->model.graph, recipe, dataset.format, partition, site, true,
                          setup);
      start.position = std::move(checkpoint->position);
      start.model = std::move(checkpoint->model);
      start.optimizer = std::move(checkpoint->optimizer);
    } else {
      start.model = InitialModel(recipe, dataset, partition, site, pool, setup);
      start.model.training = std::move(record);
    }
    Describe(recipe, site, setup);
    RequireSameStart(start, ranks);

    began = true;
    const Stopwatch saving;
    if (folder) folder->Write("split.json", FormatSplit(start.data));
    if (folder && !checkpoint) {
      folder->Write("config.yaml", ToYaml(start.request.settings));
      folder->Save(start);
    }
    Relay loop(observer, {.speech = ranks.leads(), .stops = true});
    return TrainFrom(std::move(start),
                     {options, recipe, partition, site, folder ? &*folder : nullptr, clock, pool,
                      loop, saving.Seconds()});
  }
};

}  // namespace

TrainResult TrainOnRanks(const TrainOptions& options, Ranks& ranks, Observer& observer) {
  Sitting sitting{options, ranks, observer};
  try {
    return sitting.Run();
  } catch (const Cancelled&) {
    throw;
  } catch (...) {
    if (sitting.folder && !options.resume && !sitting.began) sitting.folder->Withdraw();
    throw;
  }
}

TrainResult Train(const TrainOptions& options, Observer& observer) {
  Ranks alone;
  return TrainOnRanks(options, alone, observer);
}

}  // namespace fcnseg
