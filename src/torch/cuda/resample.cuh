#pragma once

#include "torch/cuda/lanes.cuh"

namespace fcnseg::cuda {

// An output pixel's four inputs.
struct Cell {
  __device__ Cell(const Map& input, const Axes& axes, int image, int y, int x)
      : row(axes.rows.taps[y]),
        column(axes.columns.taps[x]),
        above(PixelAt(input, image, row.low, 0)),
        below(PixelAt(input, image, row.high, 0)) {}

  __device__ float Blend(float a, float b, float c, float d) const {
    const float upper = fmaf(column.share, b - a, a);
    const float lower = fmaf(column.share, d - c, c);
    return row.gain * column.gain * fmaf(row.share, lower - upper, upper);
  }

  template <typename L>
  __device__ L Sample(const Map& input) const {
    const L a = L::Load(input, above + column.low), b = L::Load(input, above + column.high);
    const L c = L::Load(input, below + column.low), d = L::Load(input, below + column.high);
    return L::Of([&](int i) { return Blend(a[i], b[i], c[i], d[i]); });
  }

  kernels::Tap row;
  kernels::Tap column;
  int above;
  int below;
};

// Calls visit(output, its weight) for each output that reads the input.
template <typename Visit>
__device__ void ForReaders(const Axis& axis, int input, const Visit& visit) {
  if (axis.taps == nullptr) return visit(input, 1.0F);
  const Readers readers = axis.readers[input];
  for (int output = readers.first; output < readers.end; ++output) {
    const kernels::Tap tap = axis.taps[output];
    visit(output, tap.gain * ((tap.low == input ? 1 - tap.share : 0) +
                              (tap.high == input ? tap.share : 0)));
  }
}

// Each input gathers from `gradient_at(image, y, x)` of its outputs, so nothing is added
// atomically.
template <typename L, typename GradientAt>
__device__ void GatherGradient(const Axes& axes, const GradientAt& gradient_at,
                               const Map& of_input) {
  if (L::First() >= of_input.channels) return;
  ForOwnPixels(of_input.pixels(), [&](int pixel) {
    const Place place(pixel, of_input);
    L sum;
    ForReaders(axes.rows, place.y, [&](int y, float down) {
      ForReaders(axes.columns, place.x, [&](int x, float across) {
        const L gradient = gradient_at(place.image, y, x);
        sum = L::Of([&](int i) { return fmaf(down * across, gradient[i], sum[i]); });
      });
    });
    sum.Store(of_input, pixel);
  });
}

}  // namespace fcnseg::cuda
