#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

#include "graph/ops.h"
#include "kernels/convolution.h"
#include "kernels/sampling.h"
#include "torch/distributed/synced_norm.h"
#include "torch/fused/norm_math.h"

namespace fcnseg {

// A device's own kernels, which beat LibTorch's plain ops. They know nothing of autograd, which is
// fused_ops.h's part. Maps are batch x channels x height x width, and are fastest channels-last.
class DeviceKernels {
 public:
  virtual ~DeviceKernels() = default;

  // Does a step's work, with whatever the device keeps from one step to the next.
  virtual void Step(const std::function<void()>& work) { work(); }
  // Gives that up until the next step.
  virtual void Rest() {}

  // The three passes of those convolutions that it takes. `bias` may be undefined.
  [[nodiscard]] virtual bool Takes(const kernels::ConvShape& shape) const = 0;
  virtual at::Tensor Convolve(const kernels::ConvShape& shape, const at::Tensor& input,
                              const at::Tensor& filter, const at::Tensor& bias, Size output) = 0;
  virtual at::Tensor InputGradient(const kernels::ConvShape& shape, const at::Tensor& gradient,
                                   const at::Tensor& filter, Size input) = 0;
  virtual at::Tensor FilterGradient(const kernels::ConvShape& shape, const at::Tensor& input,
                                    const at::Tensor& gradient, const at::Tensor& filter) = 0;

  // In float64: each channel's sum, each one's sum of squares, and the number of pixels.
  virtual at::Tensor Moments(const at::Tensor& map) = 0;

  // relu?(normalised input + addend).
  struct Norm {
    at::Tensor input;
    at::Tensor addend;  // May be undefined.
    bool relu = false;
    at::Tensor moments;  // Of the batch. If undefined, the running statistics are used.
    at::Tensor factors;  // By channel, in rows: scale, shift, mean and inverse deviation.
    at::Tensor output;

    [[nodiscard]] NormChannels Channels() const;
  };
  // Fills `factors` and `output`, and brings the running statistics up to date.
  virtual void Normalise(const Norm& norm, const NormTensors& tensors, const op::BatchNorm& op) = 0;
  // In float64, by channel: the gradients of the shift and then of the scale. If `norm` has an
  // output, `behind` gets the gradient behind the ReLU.
  virtual at::Tensor NormSums(const Norm& norm, const at::Tensor& gradient,
                              const at::Tensor& behind) = 0;
  virtual at::Tensor NormGradient(const Norm& norm, const at::Tensor& gradient,
                                  const at::Tensor& sums) = 0;

  virtual at::Tensor MaxPool(const at::Tensor& input, const op::MaxPool& pool, Size output) = 0;
  virtual at::Tensor MaxPoolGradient(const at::Tensor& input, const at::Tensor& output,
                                     const at::Tensor& gradient, const op::MaxPool& pool) = 0;

  virtual at::Tensor Resample(const at::Tensor& input, const kernels::Sampling& sampling) = 0;
  virtual at::Tensor ResampleGradient(const at::Tensor& gradient, const kernels::Sampling& sampling,
                                      Size input) = 0;

  // As in kernels/cross_entropy.h. Labels are int16, and the others float32.
  struct Entropy {
    at::Tensor scores;
    at::Tensor labels;
    at::Tensor log_divisors;
    at::Tensor losses;
    at::Tensor class_sums;  // May be undefined.
  };
  // Fills the last three.
  virtual void CrossEntropy(const Entropy& entropy, const kernels::Sampling& sampling) = 0;
  // The last two hold their gradients.
  virtual at::Tensor CrossEntropyGradient(const Entropy& entropy,
                                          const kernels::Sampling& sampling) = 0;
};

[[nodiscard]] inline Size SizeOf(const at::Tensor& map) {
  return {static_cast<int>(map.size(3)), static_cast<int>(map.size(2))};
}

[[nodiscard]] inline Size SizeOf(const kernels::Sampling& sampling) {
  return {static_cast<int>(sampling.columns.size()), static_cast<int>(sampling.rows.size())};
}

[[nodiscard]] NormParameters ParametersOf(const NormTensors& tensors, const op::BatchNorm& op);

// Channels-last, and not initialised.
[[nodiscard]] at::Tensor NewMap(const at::Tensor& like, std::int64_t channels, Size size);

// The map, or a copy if it is neither channels-last nor a slice of such a map's channels.
[[nodiscard]] at::Tensor ByPixel(const at::Tensor& map);
// Of such a map: the elements from one pixel to the next.
[[nodiscard]] std::int64_t PixelStride(const at::Tensor& map);

}  // namespace fcnseg
