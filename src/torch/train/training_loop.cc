#include "torch/train/training_loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/prefetcher.h"
#include "data/groups/neighbor_graph.h"
#include "torch/train/defaults.h"
#include "torch/train/journal.h"
#include "torch/train/learner.h"
#include "torch/train/relay.h"
#include "torch/train/schedule.h"
#include "torch/train/validation.h"

namespace fcnseg {
namespace {

// Guessing costs the logarithm of the number of classes; no run comes back from this.
constexpr double kDivergedLoss = 1000;

bool AreFinite(const Weights& weights) {
  return std::ranges::all_of(weights, [](const auto& entry) { return entry.second.IsFinite(); });
}

class TrainingLoop : Training {
 public:
  TrainingLoop(SavedRun checkpoint, const Training& training)
      : Training(training),
        run_(std::move(checkpoint)),
        schedule_(recipe.budget, std::ssize(partition.train), std::ssize(partition.validation),
                  recipe.batch, recipe.val_every),
        learner_(model_.graph, model_.weights, recipe,
                 ChooseClassWeights(recipe.class_weights,
                                    CountPixels(partition.train, model_.labels.size()).classes),
                 site) {
    if (!run_.optimizer.empty()) learner_.RestoreOptimizer(std::exchange(run_.optimizer, {}));
    // Not the checkpoint's to say: the model may have been saved after it.
    if (folder != nullptr) best_miou_ = folder->BestMiou();
  }

  TrainResult Run() {
    if (!IsFinished()) Train();
    return {options.out / kModelFileName, at_.step, at_.median_step_ms, best_miou_};
  }

 private:
  void Train() {
    if (schedule_.total_steps() == 0) FitValidationToTime();
    const BatchSource source{.examples = partition.train,
                             .labels = model_.labels,
                             .preprocessing = model_.preprocessing,
                             .augmentation = {recipe.augment, recipe.crop, recipe.whole_images},
                             .batch = recipe.batch,
                             .loss_sampling = recipe.loss_sampling,
                             .seed = recipe.seed};
    const Index steps_left = schedule_.total_steps() > 0 ? schedule_.total_steps() - at_.step
                                                         : std::numeric_limits<Index>::max();
    // Beside a GPU, the cores have nothing else to do.
    const int loaders = site.device->id().is_cpu() ? std::clamp(site.threads / 2, 2, 8)
                                                   : std::clamp(site.threads, 2, 32);
    std::vector<Batch> rooms(loaders + 1);  // One for each batch that can be in the making.
    Prefetcher<std::shared_ptr<const Learner::Staged>> batches(
        steps_left, loaders, [&, first = at_.step](Index i) {
          Batch& batch = rooms[i % std::ssize(rooms)];
          batch = source.Make(first + i, learner_.places(), std::move(batch));
          return learner_.Stage(batch, first + i);
        });

    Confer();
    schedule_.Begin(at_.progress, at_.seconds);
    for (;;) {
      if (!stopping_ && IsValidationDue()) Validate();
      if (IsFinished()) return Save();
      if (stopping_) Stop();
      if (checkpoint_due_) Save();

      const Stopwatch watch;
      at_.lr = schedule_.LearningRate(recipe, at_.step, at_.progress);
      std::future<double> loss = learner_.Step(*batches.Next(), at_.lr);
      // Asking only for the loss before this one keeps a step queued on a GPU.
      CollectLoss();
      pending_loss_ = std::move(loss);
      ++at_.step;
      Confer();
      step_ms_.push_back(watch.Milliseconds());
      at_.progress = std::max(at_.progress, schedule_.Progress(at_.step, at_.seconds, kept_back_));
      observer.Progress("Training", at_.progress,
                        at_.losses > 0 ? fmt::format("loss {:.3f}", MeanLoss()) : "");
    }
  }

  // At most `count` of the validation images, from all over the list.
  [[nodiscard]] std::vector<Example> SomeToValidate(Index count) const {
    const Index all = std::ssize(partition.validation);
    count = std::min(count, all);
    std::vector<Example> some;
    some.reserve(count);
    for (Index i = 0; i < count; ++i) some.push_back(partition.validation[i * all / count]);
    return some;
  }

  // Times the images that pay for packing the weights, and then those and a few more.
  ValidationCost RehearseValidation() {
    constexpr int kPacking = 2;
    constexpr int kFew = 8;
    // The report predicts and draws up to nine images again.
    constexpr double kReportsImages = 12;
    Observer silent;
    const auto time = [&](const std::vector<Example>& some) {
      const Stopwatch watch;
      std::ignore = CountShare(model_, some, site, parallel, silent);
      return watch.Seconds();
    };
    const Index ranks = site.ranks.size();
    const std::vector<Example> few = SomeToValidate(kFew * ranks);
    const auto rounds = static_cast<double>(CeilDiv(std::ssize(few), ranks));
    // The very first also waits for its memory, which would hide what the others take.
    const std::vector<Example> packing = SomeToValidate(kPacking * ranks);
    const double first = std::min(time(packing), time(packing));
    const double all = rounds > kPacking ? time(few) : first;
    const double each =
        std::max((all - first) / std::max(rounds - kPacking, 1.0), all / rounds / 4);
    const double drawn = std::min(kReportsImages, static_cast<double>(partition.validation.size()));
    std::array<double, 2> cost = {};
    if (site.ranks.leads()) {
      cost = {2 * (all - rounds * each) + drawn * each + saving_seconds_,
              each / static_cast<double>(ranks)};
    }
    site.ranks.Sum(std::span<double>(cost));
    return {cost[0], cost[1]};
  }

  void FitValidationToTime() {
    const ValidationCost cost = RehearseValidation();
    if (recipe.val_every == 0) {
      const auto [times, images] =
          PlanValidation(cost, std::ssize(validation_), recipe.budget.amount);
      schedule_.LimitValidations(times);
      if (images < std::ssize(validation_)) {
        observer.Note(fmt::format(
            "To keep to the time, validation scores {} of its {} images. `fcnseg eval` scores all.",
            images, validation_.size()));
        validation_ = SomeToValidate(images);
      }
    }
    validation_seconds_ = cost.For(std::ssize(validation_));
  }

  [[nodiscard]] bool IsValidationDue() const {
    return schedule_.ValidationsDue(at_.progress, at_.step) > at_.validations;
  }
  [[nodiscard]] bool IsFinished() const { return at_.progress >= 1 && !IsValidationDue(); }
  [[nodiscard]] double MeanLoss() const { return at_.loss_sum / static_cast<double>(at_.losses); }

  // The ranks must take the same turns. So the leader's clock is theirs, and one stops them all.
  void Confer() {
    std::array<double, 4> views = {stopping_ || observer.ShouldStop() ? 1.0 : 0.0};
    if (site.ranks.leads()) {
      const double age = earlier_seconds_ + clock.Seconds();
      const double interval =
          options.checkpoint_seconds.value_or(SecondsBetweenCheckpoints(age, saving_seconds_));
      const double half_a_step = step_ms_.empty() ? 0 : step_ms_.back() / 2e3;
      views = {views[0], age, validation_seconds_ + saving_seconds_ + half_a_step,
               since_saving_.Seconds() >= interval ? 1.0 : 0.0};
    }
    site.ranks.Sum(std::span<double>(views));
    stopping_ = views[0] > 0;
    at_.seconds = views[1];
    kept_back_ = views[2];
    checkpoint_due_ = views[3] > 0 && !step_ms_.empty();
  }

  void CollectLoss() {
    if (!pending_loss_.valid()) return;
    const double loss = pending_loss_.get();
    if (!(loss < kDivergedLoss)) Diverged(fmt::format("the loss is {:.3g}", loss));
    at_.loss_sum += loss;
    ++at_.losses;
  }

  void UpdateModel() {
    CollectLoss();
    model_.weights = learner_.Snapshot();
    model_.training.iterations = at_.step;
    if (!AreFinite(model_.weights)) Diverged("the weights are no longer finite");
  }

  // Scores the present weights just as `eval` would. If it is stopped, it stays due.
  void Validate() {
    const Stopwatch watch;
    learner_.Rest();
    UpdateModel();
    std::optional<ConfusionMatrix> confusion;
    try {
      Relay silent(observer, {.stops = true});
      confusion = CountShare(model_, validation_, site, parallel, silent);
    } catch (const Cancelled&) {
      stopping_ = true;
    }
    Confer();
    if (stopping_ || !confusion) return;
    SumOverRanks(*confusion, site.ranks);
    confusion->SetGroups(FindResamplingGroups(validation_, parallel));
    if (folder != nullptr) Record(*confusion);
    at_.validations = schedule_.ValidationsDue(at_.progress, at_.step);
    at_.loss_sum = 0;
    at_.losses = 0;
    validation_seconds_ = watch.Seconds();
  }

  void Record(const ConfusionMatrix& confusion) {
    const Scores scores = confusion.Score();
    const bool best = scores.miou >= best_miou_;
    if (best) {
      Model kept = model_;
      best_miou_ = kept.training.validation_miou = scores.miou;
      folder->Save(kept);
    }
    const double epoch =
        static_cast<double>(at_.step * recipe.batch) / static_cast<double>(partition.train.size());
    Journal({at_.step, epoch, at_.seconds, at_.lr, MeanLoss(), scores},
            best ? DescribeValidation(model_, validation_, confusion, site, parallel) : "", run_,
            *folder);
    observer.Note(fmt::format(
        "Epoch {:.1f}, step {}: loss {:.3f}, validation mIoU {}{}", epoch, at_.step, MeanLoss(),
        scores.miou ? fmt::format("{:.4f}", *scores.miou) : "undefined", best ? " (saved)" : ""));
  }

  void Save() {
    if (folder == nullptr) return;
    const Stopwatch watch;
    UpdateModel();
    if (!step_ms_.empty()) at_.median_step_ms = Median(step_ms_);
    if (at_.step > 0 && !IsFinished()) run_.optimizer = learner_.OptimizerSnapshot();
    folder->Save(run_);
    run_.optimizer.clear();
    saving_seconds_ = watch.Seconds();
    since_saving_ = {};
  }

  [[noreturn]] void Stop() {
    Save();
    Confer();  // A rank that left before the checkpoint was whole would end the others.
    throw Cancelled(
        fmt::format("stopped after step {}, and saved.\nCarry on with `fcnseg train --resume {}`.",
                    at_.step, options.out.string()));
  }

  [[noreturn]] void Diverged(std::string_view symptom) const {
    std::string outcome;
    if (folder != nullptr && folder->HasModel()) {
      outcome =
          fmt::format(" The best model so far is {}.", (options.out / kModelFileName).string());
    } else if (folder != nullptr) {
      folder->Abandon();
      outcome = " No model was saved.";
    }
    throw Error(
        {.cause = fmt::format("training diverged at step {}: {}", at_.step, symptom),
         .remedy = fmt::format("Train again with an --lr well below {:g}.{}", recipe.lr, outcome)});
  }

  SavedRun run_;
  Model& model_ = run_.model;
  Position& at_ = run_.position;
  Schedule schedule_;
  Learner learner_;
  std::vector<Example> validation_ = partition.validation;
  std::optional<double> best_miou_;
  std::future<double> pending_loss_;
  std::vector<double> step_ms_;  // Since the command began.

  double earlier_seconds_ = at_.seconds;
  double validation_seconds_ = 0;
  double saving_seconds_ = first_saving_seconds;
  Stopwatch since_saving_;

  // What the ranks agreed on.
  bool stopping_ = false;
  bool checkpoint_due_ = false;
  double kept_back_ = 0;
};

}  // namespace

TrainResult TrainFrom(SavedRun checkpoint, const Training& training) {
  TrainResult result;
  WithinGpuMemory(fmt::format("Split each batch into more passes with --accumulate {}, or give a "
                              "smaller --batch or --crop.",
                              2 * training.recipe.accumulate),
                  [&] { result = TrainingLoop(std::move(checkpoint), training).Run(); });
  return result;
}

}  // namespace fcnseg
