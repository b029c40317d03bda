#pragma once

#include <span>
#include <string>

#include "data/scan.h"
#include "evaluate/boundary_iou.h"
#include "metrics/confusion_matrix.h"
#include "predict/predictor.h"

namespace fcnseg {

// Predicts each example, of which there may be none, and compares with its mask. Both `eval` and
// validation during training are this.
[[nodiscard]] ConfusionMatrix ScoreExamples(Predictor& predictor, std::span<const Example> examples,
                                            const LabelTable& labels, Observer& observer,
                                            BoundaryIou* boundaries = nullptr);

// With the means taken as the protocol takes them where a class's score is 0/0.
[[nodiscard]] Scores UnderProtocol(Scores scores, Protocol protocol);

[[nodiscard]] std::string DescribeScoring(Protocol protocol = Protocol::kFcnseg);

}  // namespace fcnseg
