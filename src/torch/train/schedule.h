#pragma once

#include "base/numeric.h"
#include "schema/recipe.h"
#include "torch/train/validation_plan.h"

namespace fcnseg {

// Turns a budget in steps, epochs or seconds into progress from 0 to 1.
class Schedule {
 public:
  Schedule(const Budget& budget, Index training_images, Index validation_images, int batch,
           Index steps_between_validations = 0);

  // Under a budget of time, what is left after `seconds` is spread over what is left of `progress`.
  void Begin(double progress, double seconds);

  // `kept_back` seconds of a budget of time are for validating and saving at the end.
  [[nodiscard]] double Progress(Index steps, double seconds, double kept_back = 0) const;

  // How many validations are due by then. The last is due at 1.
  [[nodiscard]] int ValidationsDue(double progress, Index steps = 0) const;

  // Under a budget of time, of which there are otherwise kMostTimedValidations.
  void LimitValidations(int times) { affordable_validations_ = times; }

  // For the step that follows `steps` others.
  [[nodiscard]] double LearningRate(const Recipe& recipe, Index steps, double progress) const;

  // 0 under a budget of time.
  [[nodiscard]] Index total_steps() const { return total_steps_; }

 private:
  Index total_steps_ = 0;
  double total_seconds_ = 0;
  double first_progress_ = 0;
  double first_seconds_ = 0;
  int validations_ = 0;
  int affordable_validations_ = kMostTimedValidations;
  Index steps_between_validations_;  // Or 0, to spread `validations_` evenly.
};

// How long to train after a checkpoint that took `saving` seconds, in a run that is `age` seconds
// old.
[[nodiscard]] double SecondsBetweenCheckpoints(double age, double saving);

}  // namespace fcnseg
