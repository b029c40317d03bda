#pragma once

#include "base/random.h"
#include "data/sample.h"
#include "schema/pipeline.h"
#include "schema/preprocessing.h"

namespace fcnseg {

struct Augmentation {
  Pipeline transforms = ParsePipeline("Standard");
  Size crop;
  bool whole_images = false;
};

// Samples, one after another.
struct Batch {
  std::vector<float> inputs;  // batch x height x width x channels
  std::vector<Label> labels;  // batch x height x width
  std::vector<Size> sizes;    // Of each sample's own part, at its top left.
};

// Appends a random view of the sample. It is first brought to its working resolution, unless a
// transform sets the scale. Unless images are kept whole, what the transforms leave at another size
// than the crop's is cut to it; where it falls short, the input is the mean colour and the labels
// are ignored.
void Augment(Sample sample, const Preprocessing& preprocessing, const Augmentation& augmentation,
             Random random, Batch& batch);

}  // namespace fcnseg
