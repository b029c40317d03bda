#include "torch/cuda/resample.cuh"

namespace fcnseg::cuda {
namespace {

template <typename L>
__global__ void ResampleKernel(Map input, Axes axes, Map output) {
  if (L::First() >= output.channels) return;
  ForOwnPixels(output.pixels(), [&](int pixel) {
    const Place place(pixel, output);
    Cell(input, axes, place.image, place.y, place.x).Sample<L>(input).Store(output, pixel);
  });
}

template <typename L>
__global__ void ResampleGradientKernel(Map gradient, Axes axes, Map of_input) {
  GatherGradient<L>(
      axes,
      [&](int image, int y, int x) { return L::Load(gradient, PixelAt(gradient, image, y, x)); },
      of_input);
}

}  // namespace

void Resample(const Map& input, const Axes& axes, const Map& output, cudaStream_t stream) {
  WithLanes({output, input}, 1, [&](auto lanes, Grid grid) {
    ResampleKernel<decltype(lanes)><<<grid.blocks, grid.threads, 0, stream>>>(input, axes, output);
  });
}

void ResampleGradient(const Map& gradient, const Axes& axes, const Map& of_input,
                      cudaStream_t stream) {
  WithLanes({of_input, gradient}, 1, [&](auto lanes, Grid grid) {
    ResampleGradientKernel<decltype(lanes)>
        <<<grid.blocks, grid.threads, 0, stream>>>(gradient, axes, of_input);
  });
}

}  // namespace fcnseg::cuda
