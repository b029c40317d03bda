#pragma once

#include "base/numeric.h"

namespace fcnseg {

// What a validation takes, in seconds.
struct ValidationCost {
  double fixed = 0;  // Preparing the network, the report and the model's file.
  double each_image = 0;

  [[nodiscard]] double For(Index images) const {
    return fixed + each_image * static_cast<double>(images);
  }
};

struct ValidationPlan {
  int times = 1;
  Index images = 0;
};

inline constexpr int kMostTimedValidations = 4;

// Keeps validation to a small share of a budget of time: by validating less often, and if even once
// takes too long, on fewer of the `images`.
[[nodiscard]] ValidationPlan PlanValidation(const ValidationCost& cost, Index images,
                                            double budget_seconds);

}  // namespace fcnseg
