#pragma once

#include <span>
#include <string>

#include "data/example.h"
#include "metrics/confusion_matrix.h"
#include "predict/predictor.h"

namespace fcnseg {

// HTML that shows the worst, the typical and the best of the examples that `confusion` counted, up
// to three of each, beside their truth. It predicts those again.
[[nodiscard]] std::string Gallery(Predictor& predictor, std::span<const Example> examples,
                                  const LabelTable& labels, const ConfusionMatrix& confusion);

}  // namespace fcnseg
