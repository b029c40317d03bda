#include "torch/cuda/lanes.cuh"

namespace fcnseg::cuda {
namespace {

constexpr int kTaps = 9;

// Calls visit(tap, its input) for the taps that fall inside the map.
template <typename L, typename Visit>
__device__ void ForTaps(const Map& input, int pixel, int dilation, const Visit& visit) {
  const Place place(pixel, input);
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    const int y = place.y + (tap / 3 - 1) * dilation;
    const int x = place.x + (tap % 3 - 1) * dilation;
    const bool inside = y >= 0 && y < input.height && x >= 0 && x < input.width;
    // A load that no branch guards can start with the others.
    const L values = L::Load(input, inside ? PixelAt(input, place.image, y, x) : pixel);
    if (inside) visit(tap, values);
  }
}

template <typename L>
__global__ void DepthwiseKernel(Map input, const float* filter, int dilation, Map output) {
  if (L::First() >= input.channels) return;
  L weights[kTaps];
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    weights[tap] = L::Of([&](int i) { return filter[(L::First() + i) * kTaps + tap]; });
  }
  ForOwnPixels(input.pixels(), [&](int pixel) {
    L sum;
    ForTaps<L>(input, pixel, dilation, [&](int tap, const L& x) {
      sum = L::Of([&](int i) { return fmaf(x[i], weights[tap][i], sum[i]); });
    });
    sum.Store(output, pixel);
  });
}

template <typename L>
__global__ void DepthwiseGradientKernel(Map input, Map gradient, int dilation, double* sums) {
  L of_taps[kTaps];
  if (L::First() < input.channels) {
    ForOwnPixels(input.pixels(), [&](int pixel) {
      const L g = L::Load(gradient, pixel);
      ForTaps<L>(input, pixel, dilation, [&](int tap, const L& x) {
        of_taps[tap] = L::Of([&](int i) { return fmaf(x[i], g[i], of_taps[tap][i]); });
      });
    });
  }
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    AddUp<L>([&](int i) { return of_taps[tap][i]; }, input.channels, sums + tap * input.channels);
  }
}

}  // namespace

void Depthwise(const Map& input, const float* filter, int dilation, const Map& output,
               cudaStream_t stream) {
  WithLanes({input, output}, 8, [&](auto lanes, Grid grid) {
    DepthwiseKernel<decltype(lanes)>
        <<<grid.blocks, grid.threads, 0, stream>>>(input, filter, dilation, output);
  });
}

void SumDepthwiseGradient(const Map& input, const Map& gradient, int dilation, double* sums,
                          cudaStream_t stream) {
  WithLanes({input, gradient}, 32, [&](auto lanes, Grid grid) {
    DepthwiseGradientKernel<decltype(lanes)>
        <<<grid.blocks, grid.threads, 0, stream>>>(input, gradient, dilation, sums);
  });
}

}  // namespace fcnseg::cuda
