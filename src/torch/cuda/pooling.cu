#include "torch/cuda/lanes.cuh"

namespace fcnseg::cuda {
namespace {

// Calls visit(pixel) for the input's pixels under an output's, row by row.
template <typename Visit>
__device__ void ForWindow(const Map& input, Window window, int image, int y, int x,
                          const Visit& visit) {
  const int top = y * window.stride - window.padding;
  const int left = x * window.stride - window.padding;
  for (int row = max(top, 0); row < min(top + window.kernel, input.height); ++row) {
    for (int column = max(left, 0); column < min(left + window.kernel, input.width); ++column) {
      visit(PixelAt(input, image, row, column));
    }
  }
}

template <typename L>
__global__ void MaxPoolKernel(Map input, Window window, Map output) {
  if (L::First() >= output.channels) return;
  ForOwnPixels(output.pixels(), [&](int pixel) {
    const Place place(pixel, output);
    L best = L::Of([](int) { return -INFINITY; });
    ForWindow(input, window, place.image, place.y, place.x, [&](int under) {
      const L x = L::Load(input, under);
      best = L::Of([&](int i) { return fmaxf(best[i], x[i]); });
    });
    best.Store(output, pixel);
  });
}

__device__ Readers WindowsOver(int input, Window window, int outputs) {
  const int padded = input + window.padding;
  return {padded < window.kernel ? 0 : (padded - window.kernel) / window.stride + 1,
          min(padded / window.stride + 1, outputs)};
}

template <typename L>
__global__ void MaxPoolGradientKernel(Map input, Map output, Map gradient, Window window,
                                      Map of_input) {
  if (L::First() >= input.channels) return;
  ForOwnPixels(input.pixels(), [&](int pixel) {
    const Place place(pixel, input);
    const Readers rows = WindowsOver(place.y, window, output.height);
    const Readers columns = WindowsOver(place.x, window, output.width);
    const L own = L::Load(input, pixel);
    L sum;
    for (int y = rows.first; y < rows.end; ++y) {
      for (int x = columns.first; x < columns.end; ++x) {
        const L best = L::Load(output, PixelAt(output, place.image, y, x));
        L share = L::Load(gradient, PixelAt(output, place.image, y, x));
        // Of equal values, the first takes the gradient.
        ForWindow(input, window, place.image, y, x, [&](int under) {
          if (under >= pixel) return;
          const L earlier = L::Load(input, under);
          share = L::Of([&](int i) { return earlier[i] == best[i] ? 0 : share[i]; });
        });
        sum = L::Of([&](int i) { return own[i] == best[i] ? sum[i] + share[i] : sum[i]; });
      }
    }
    sum.Store(of_input, pixel);
  });
}

}  // namespace

void MaxPool(const Map& input, Window window, const Map& output, cudaStream_t stream) {
  WithLanes({output, input}, 1, [&](auto lanes, Grid grid) {
    MaxPoolKernel<decltype(lanes)><<<grid.blocks, grid.threads, 0, stream>>>(input, window, output);
  });
}

void MaxPoolGradient(const Map& input, const Map& output, const Map& gradient, Window window,
                     const Map& of_input, cudaStream_t stream) {
  WithLanes({of_input, input, output, gradient}, 1, [&](auto lanes, Grid grid) {
    MaxPoolGradientKernel<decltype(lanes)>
        <<<grid.blocks, grid.threads, 0, stream>>>(input, output, gradient, window, of_input);
  });
}

}  // namespace fcnseg::cuda
