#include "torch/train/validation_plan.h"

#include <algorithm>

namespace fcnseg {

ValidationPlan PlanValidation(const ValidationCost& cost, Index images, double budget_seconds) {
  constexpr double kShare = 0.06;
  // A score on all the images is worth somewhat more than that.
  constexpr double kMostShare = 0.1;
  constexpr double kLeastImages = 20;
  const double allowed = kShare * budget_seconds;
  const double once = cost.For(images);
  if (once <= kMostShare * budget_seconds) {
    return {static_cast<int>(std::clamp<double>(allowed / once, 1, kMostTimedValidations)), images};
  }
  const double affordable = std::max((allowed - cost.fixed) / cost.each_image, kLeastImages);
  return {1, static_cast<Index>(std::min(affordable, static_cast<double>(images)))};
}

}  // namespace fcnseg
