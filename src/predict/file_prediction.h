#pragma once

#include "fcnseg/predict.h"
#include "predict/predictor.h"
#include "schema/label_table.h"
#include "schema/training_record.h"

namespace fcnseg {

// The work of PredictFiles, once the model is loaded. Reading and writing overlap the network.
[[nodiscard]] PredictReport PredictToFiles(Predictor& predictor, const LabelTable& labels,
                                           const TrainingRecord& training,
                                           const PredictOptions& options, Observer& observer);

}  // namespace fcnseg
