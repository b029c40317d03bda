#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/sampling.h"
#include "torch/fused/norm_math.h"

// The GPU's kernels, as DeviceKernels describes them. All pointers are the device's. They keep
// LibTorch's headers from nvcc, which takes minutes over them.
namespace fcnseg::cuda {

// A batch of channels-last maps, or a slice of their channels. Those of one call have one type.
struct Map {
  void* data = nullptr;  // Null for none.
  bool narrow = false;   // bfloat16, or else float32.
  int images = 0;
  int height = 0;
  int width = 0;
  int channels = 0;
  std::int64_t stride = 0;  // From pixel to pixel.

  [[nodiscard]] FCNSEG_ANY_DEVICE int pixels() const { return images * height * width; }
};

// Sums are added to what is there.
void SumMoments(const Map& input, double* sums, cudaStream_t stream);

struct NormPass {
  Map input;
  NormChannels channels;
  bool relu = false;
};
void Normalise(const NormPass& pass, const NormParameters& parameters, const Map& addend,
               const Map& output, cudaStream_t stream);
// With an `output`, that tells what the ReLU let through, and the gradient behind it is stored.
void SumNormGradient(const NormPass& pass, const Map& gradient, const Map& output,
                     const Map& behind, double* sums, cudaStream_t stream);
void NormInputGradient(const NormPass& pass, const Map& gradient, const double* sums,
                       const Map& of_input, cudaStream_t stream);

struct Window {
  int kernel = 1;
  int stride = 1;
  int padding = 0;
};
void MaxPool(const Map& input, Window window, const Map& output, cudaStream_t stream);
void MaxPoolGradient(const Map& input, const Map& output, const Map& gradient, Window window,
                     const Map& of_input, cudaStream_t stream);

// 3x3, keeping the size. A negative dilation turns the filter round, for the input's gradient.
void Depthwise(const Map& input, const float* filter, int dilation, const Map& output,
               cudaStream_t stream);
// The sums are taps x channels.
void SumDepthwiseGradient(const Map& input, const Map& gradient, int dilation, double* sums,
                          cudaStream_t stream);

// The outputs from `first` up to `end` are all that read one input.
struct Readers {
  int first = 0;
  int end = 0;
};
struct Axis {
  const kernels::Tap* taps = nullptr;  // Null for an axis that stays as it is, in a gradient.
  const Readers* readers = nullptr;
  int outputs = 0;
};
struct Axes {
  Axis rows;
  Axis columns;
};
void Resample(const Map& input, const Axes& axes, const Map& output, cudaStream_t stream);
void ResampleGradient(const Map& gradient, const Axes& axes, const Map& of_input,
                      cudaStream_t stream);

struct Scored {
  Map scores;  // float32.
  Axes axes;
  const std::int16_t* labels = nullptr;
  float* log_divisors = nullptr;
};
void CrossEntropy(const Scored& scored, float* losses, cudaStream_t stream);
void SumProbabilities(const Scored& scored, double* sums, cudaStream_t stream);
// The gradient has the scores' columns, but still the labels' rows. `scratch` has room for each
// pixel, and is needed only with `of_class_sums`.
void CrossEntropyGradient(const Scored& scored, const float* of_losses, const float* of_class_sums,
                          float* scratch, const Map& tall, cudaStream_t stream);

}  // namespace fcnseg::cuda
