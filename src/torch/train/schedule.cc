#include "torch/train/schedule.h"

#include <algorithm>
#include <cmath>

namespace fcnseg {

Schedule::Schedule(const Budget& budget, Index training_images, Index validation_images, int batch,
                   Index steps_between_validations)
    : steps_between_validations_(steps_between_validations) {
  constexpr Index kMostValidations = 50;
  if (budget.unit == Budget::Unit::kSeconds) {
    total_seconds_ = budget.amount;
    validations_ = kMostTimedValidations;
    return;
  }
  const double steps = budget.unit == Budget::Unit::kIterations
                           ? budget.amount
                           : budget.amount * static_cast<double>(training_images) / batch;
  total_steps_ = static_cast<Index>(std::ceil(steps));
  // Once an epoch, unless that would spend much of the time on validating and saving.
  const Index images_between = std::max({training_images, validation_images, Index{20} * batch});
  validations_ = static_cast<int>(
      std::clamp<Index>(total_steps_ * batch / images_between, 1, kMostValidations));
}

void Schedule::Begin(double progress, double seconds) {
  first_progress_ = progress;
  first_seconds_ = seconds;
}

double Schedule::Progress(Index steps, double seconds, double kept_back) const {
  if (total_steps_ > 0) return static_cast<double>(steps) / static_cast<double>(total_steps_);
  const double end = total_seconds_ - kept_back;
  if (seconds >= end) return 1;
  return std::lerp(first_progress_, 1.0, (seconds - first_seconds_) / (end - first_seconds_));
}

int Schedule::ValidationsDue(double progress, Index steps) const {
  if (const Index every = steps_between_validations_; every > 0) {
    return static_cast<int>(progress >= 1 ? CeilDiv(steps, every) : steps / every);
  }
  if (total_steps_ > 0) return static_cast<int>(progress * validations_);
  // Those that are left out count too, since a resumed run may afford another number.
  return static_cast<int>(progress * affordable_validations_) * validations_ /
         affordable_validations_;
}

double SecondsBetweenCheckpoints(double age, double saving) {
  return std::max(std::clamp(age / 4, 10.0, 300.0), 30 * saving);
}

double Schedule::LearningRate(const Recipe& recipe, Index steps, double progress) const {
  const double start = recipe.warmup_start;
  double rise = 1;
  if (recipe.warmup > 0) rise = std::min(1.0, start + (1 - start) * progress / recipe.warmup);
  if (const Index warm = recipe.warmup_iters; warm > 0) {
    rise = std::min(1.0,
                    std::lerp(start, 1.0, static_cast<double>(steps) / static_cast<double>(warm)));
    // The decay then has the steps that are left, where those are known.
    if (total_steps_ > 0) {
      progress = static_cast<double>(std::max<Index>(steps - warm, 0)) /
                 static_cast<double>(std::max<Index>(total_steps_ - warm, 1));
    }
  }
  if (recipe.schedule == ScheduleKind::kConstant) return recipe.lr * rise;
  const double end = recipe.end_lr / recipe.lr;
  return recipe.lr * (rise * (end + (1 - end) * std::pow(1 - progress, recipe.power)));
}

}  // namespace fcnseg
