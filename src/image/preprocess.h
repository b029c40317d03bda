#pragma once

#include "base/picture.h"
#include "image/resample.h"
#include "schema/preprocessing.h"

// The one way from an image to the network's input. Training puts its augmentation between
// resampling and normalising; scoring and prediction call Preprocess. T is one of Picture's sample
// types.
namespace fcnseg {

// `out` has the image's size. A missing sample becomes the mean.
template <typename T>
void Normalise(View<const T> image, const Preprocessing& preprocessing, FeatureView out);

// Replaces NaN by its band's mean, which must precede resampling: there NaN would spread.
void FillMissingSamples(Raster<float>& image, const Preprocessing& preprocessing);

// Both steps. `out` is reshaped, and keeps its memory from call to call.
void Preprocess(const Picture& picture, Size size, const Preprocessing& preprocessing,
                FeatureMap& out);

// The pixel of `from` that holds the centre of pixel `position` of `to`: how labels are resized.
[[nodiscard]] constexpr int NearestSource(int position, int from, int to) {
  return static_cast<int>((2 * Index{position} + 1) * from / (2 * Index{to}));
}

}  // namespace fcnseg
