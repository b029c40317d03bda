#pragma once

#include "data/dataset.h"
#include "data/synthetic.h"
#include "modelfile/model_file.h"
#include "random_weights.h"

namespace fcnseg::testing {

// Five generated pairs, and a small model with random weights that looks at them at a reduced size.
struct ShapesModel {
  ShapesModel() {
    WriteShapesDataset(folder / "data", 5, 0);
    dataset = OpenDataset(folder / "data", serial, silent);
    model.labels = dataset.labels;
    model.preprocessing.resolution.value = 0.6;
    Graph& g = model.graph;
    const Value features =
        g.Relu(g.BatchNorm("norm", g.Conv("conv", Graph::kInput, {16, 3, 1, 1})));
    g.AddOutput({g.Conv("score", features, {.channels = model.labels.size()})});
    Random random(0, Purpose::kSynthetic);
    model.weights = RandomWeights(g, random);
  }

  TemporaryFolder folder;
  SerialFor serial;
  Observer silent;
  Dataset dataset;
  Model model;
};

}  // namespace fcnseg::testing
