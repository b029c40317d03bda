#pragma once

#include <string>
#include <vector>

#include "fcnseg/observer.h"
#include "graph/weights.h"
#include "models/architecture.h"
#include "schema/label_table.h"
#include "schema/preprocessing.h"
#include "schema/training_record.h"

namespace fcnseg {

// What training starts from.
struct Seed {
  Weights weights;
  // The input that they expect, for the channels that they were trained on.
  Preprocessing preprocessing;
};

// `source` is a run folder, a model file, a published model, a checkpoint that `import` reads, an
// image classifier's weights, an address of such a file, or a Hugging Face repository.
//
// The whole backbone is loaded, with its first filter adapted to the graph's input channels. So is
// each layer of the head that the source has in the same shape, but a layer of class scores only if
// it has all the classes by name. The observer hears what was and was not loaded. Throws Error if
// a backbone tensor is missing, mis-shaped or not finite, or if the source's backbone is deeper.
[[nodiscard]] Seed LoadSeed(const std::string& source, const Architecture& architecture,
                            const Graph& graph, const LabelTable& labels, Observer& observer);

// The training record of `source`, which is as for LoadSeed. Empty unless fcnseg trained it.
[[nodiscard]] TrainingRecord ReadTrainingRecord(const std::string& source, Observer& observer);

// The first of these models whose backbone the source holds, or else the first of all.
[[nodiscard]] std::string ModelFitting(const std::string& source,
                                       const std::vector<std::string>& models, Observer& observer);

}  // namespace fcnseg
