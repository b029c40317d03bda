#pragma once

#include <span>

#include "base/float_buffer.h"
#include "base/parallel_for.h"
#include "base/raster.h"

namespace fcnseg::kernels {

struct Codebook {
  std::span<const float> codewords;  // A row of channels for each code.
  std::span<const float> scales;
};

// Pixel x belongs to code j by the softmax of scales[j] * |x - codeword j|^2. Channel j of
// `output`'s pixel i is the sum, over the pixels, of that share of (x - codeword j)[i].
void Encode(ConstFeatureView input, const Codebook& codebook, FeatureView output,
            FloatBuffer& scratch, ParallelFor& parallel);

}  // namespace fcnseg::kernels
