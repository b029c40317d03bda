#include "torch/cuda/cuda_kernels.h"

#include <ATen/ops/from_blob.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include <algorithm>
#include <map>
#include <string>

#include "torch/cuda/launches.h"

namespace fcnseg {
namespace {

using kernels::ConvShape;
using kernels::Sampling;

// Of a map from ByPixel(), or of none.
cuda::Map MapOf(const at::Tensor& map) {
  if (!map.defined()) return {};
  const Size size = SizeOf(map);
  return {map.data_ptr(),
          map.scalar_type() == at::kBFloat16,
          static_cast<int>(map.size(0)),
          size.height,
          size.width,
          static_cast<int>(map.size(1)),
          PixelStride(map)};
}

template <typename... Parameters, typename... Arguments>
void Launch(void (*launch)(Parameters...), const Arguments&... arguments) {
  launch(arguments..., c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

at::Tensor NewSums(const at::Tensor& like, std::int64_t count) {
  return like.new_zeros({count}, at::kDouble);
}

cuda::NormPass PassOf(const DeviceKernels::Norm& norm) {
  return {MapOf(norm.input), norm.Channels(), norm.relu};
}

cuda::Window WindowOf(const op::MaxPool& pool) { return {pool.kernel, pool.stride, pool.padding}; }

class CudaKernels final : public DeviceKernels {
 public:
  [[nodiscard]] bool Takes(const ConvShape& shape) const override {
    return !shape.transposed && shape.groups > 1 && shape.groups == shape.in_channels &&
           shape.groups == shape.out_channels && shape.kernel == 3 && shape.stride == 1 &&
           shape.padding == shape.dilation;
  }

  at::Tensor Convolve(const ConvShape& shape, const at::Tensor& input, const at::Tensor& filter,
                      const at::Tensor& bias, Size /*output*/) override {
    const at::Tensor map = Depthwise(input, filter, shape.dilation);
    return bias.defined() ? map.add_(bias.view({-1, 1, 1})) : map;
  }

  at::Tensor InputGradient(const ConvShape& shape, const at::Tensor& gradient,
                           const at::Tensor& filter, Size /*input*/) override {
    return Depthwise(gradient, filter, -shape.dilation);
  }

  at::Tensor FilterGradient(const ConvShape& shape, const at::Tensor& input,
                            const at::Tensor& gradient, const at::Tensor& filter) override {
    const at::Tensor sums = NewSums(input, filter.numel());
    Launch(cuda::SumDepthwiseGradient, MapOf(input), MapOf(gradient), shape.dilation,
           sums.data_ptr<double>());
    return filter.new_empty_strided(filter.sizes(), filter.strides())
        .copy_(sums.view({1, 3, 3, -1}).permute({3, 0, 1, 2}));
  }

  at::Tensor Moments(const at::Tensor& map) override {
    at::Tensor moments = NewSums(map, 2 * map.size(1) + 1);
    Launch(cuda::SumMoments, MapOf(map), moments.data_ptr<double>());
    return moments;
  }

  void Normalise(const Norm& norm, const NormTensors& tensors, const op::BatchNorm& op) override {
    Launch(cuda::Normalise, PassOf(norm), ParametersOf(tensors, op), MapOf(norm.addend),
           MapOf(norm.output));
  }

  at::Tensor NormSums(const Norm& norm, const at::Tensor& gradient,
                      const at::Tensor& behind) override {
    at::Tensor sums = NewSums(gradient, 2 * gradient.size(1));
    Launch(cuda::SumNormGradient, PassOf(norm), MapOf(gradient), MapOf(norm.output), MapOf(behind),
           sums.data_ptr<double>());
    return sums;
  }

  at::Tensor NormGradient(const Norm& norm, const at::Tensor& gradient,
                          const at::Tensor& sums) override {
    at::Tensor map = NewMap(gradient, gradient.size(1), SizeOf(gradient));
    Launch(cuda::NormInputGradient, PassOf(norm), MapOf(gradient), sums.const_data_ptr<double>(),
           MapOf(map));
    return map;
  }

  at::Tensor MaxPool(const at::Tensor& input, const op::MaxPool& pool, Size output) override {
    at::Tensor map = NewMap(input, input.size(1), output);
    Launch(cuda::MaxPool, MapOf(input), WindowOf(pool), MapOf(map));
    return map;
  }

  at::Tensor MaxPoolGradient(const at::Tensor& input, const at::Tensor& output,
                             const at::Tensor& gradient, const op::MaxPool& pool) override {
    at::Tensor map = NewMap(input, input.size(1), SizeOf(input));
    Launch(cuda::MaxPoolGradient, MapOf(input), MapOf(output), MapOf(gradient), WindowOf(pool),
           MapOf(map));
    return map;
  }

  at::Tensor Resample(const at::Tensor& input, const Sampling& sampling) override {
    at::Tensor map = NewMap(input, input.size(1), SizeOf(sampling));
    Launch(cuda::Resample, MapOf(input), AxesOf(sampling, SizeOf(input)), MapOf(map));
    return map;
  }

  at::Tensor ResampleGradient(const at::Tensor& gradient, const Sampling& sampling,
                              Size input) override {
    return Gather(gradient, AxesOf(sampling, input), input);
  }

  void CrossEntropy(const Entropy& entropy, const Sampling& sampling) override {
    const cuda::Scored scored = ScoredOf(entropy, sampling);
    Launch(cuda::CrossEntropy, scored, entropy.losses.data_ptr<float>());
    if (!entropy.class_sums.defined()) return;
    const at::Tensor sums = NewSums(entropy.scores, entropy.scores.size(1));
    Launch(cuda::SumProbabilities, scored, sums.data_ptr<double>());
    entropy.class_sums.copy_(sums);
  }

  // One axis at a time, which works out each probability twice instead of four times.
  at::Tensor CrossEntropyGradient(const Entropy& entropy, const Sampling& sampling) override {
    const cuda::Scored scored = ScoredOf(entropy, sampling);
    const at::Tensor& scores = entropy.scores;
    const at::Tensor tall =
        NewMap(scores, scores.size(1), {scored.scores.width, scored.axes.rows.outputs});
    const at::Tensor scratch = scores.new_empty(entropy.labels.sizes());
    Launch(cuda::CrossEntropyGradient, scored, entropy.losses.const_data_ptr<float>(),
           entropy.class_sums.defined() ? entropy.class_sums.const_data_ptr<float>() : nullptr,
           scratch.data_ptr<float>(), MapOf(tall));
    return Gather(tall, {.rows = scored.axes.rows}, SizeOf(scores));
  }

 private:
  static at::Tensor Depthwise(const at::Tensor& input, const at::Tensor& filter, int dilation) {
    at::Tensor map = NewMap(input, input.size(1), SizeOf(input));
    Launch(cuda::Depthwise, MapOf(input), filter.const_data_ptr<float>(), dilation, MapOf(map));
    return map;
  }

  static at::Tensor Gather(const at::Tensor& gradient, const cuda::Axes& axes, Size input) {
    at::Tensor map = NewMap(gradient, gradient.size(1), input);
    Launch(cuda::ResampleGradient, MapOf(gradient), axes, MapOf(map));
    return map;
  }

  // Uploads each table once. It is kept for good, since a CUDA graph may point to it.
  template <typename T>
  const T* OnDevice(const std::vector<T>& table) {
    std::string bytes(reinterpret_cast<const char*>(table.data()), table.size() * sizeof(T));
    at::Tensor& copy = tables_[bytes];
    if (!copy.defined()) copy = at::from_blob(bytes.data(), std::ssize(bytes), at::kByte).cuda();
    return static_cast<const T*>(copy.const_data_ptr());
  }

  cuda::Axis AxisOf(const std::vector<kernels::Tap>& taps, int inputs) {
    std::vector<cuda::Readers> readers(inputs);
    for (int output = 0; const kernels::Tap& tap : taps) {
      for (const int input : {tap.low, tap.high}) {
        readers[input] = {readers[input].end == 0 ? output : readers[input].first, output + 1};
      }
      ++output;
    }
    return {OnDevice(taps), OnDevice(readers), static_cast<int>(taps.size())};
  }

  cuda::Axes AxesOf(const Sampling& sampling, Size input) {
    return {AxisOf(sampling.rows, input.height), AxisOf(sampling.columns, input.width)};
  }

  cuda::Scored ScoredOf(const Entropy& entropy, const Sampling& sampling) {
    return {MapOf(entropy.scores), AxesOf(sampling, SizeOf(entropy.scores)),
            entropy.labels.const_data_ptr<std::int16_t>(), entropy.log_divisors.data_ptr<float>()};
  }

  std::map<std::string, at::Tensor> tables_;
};

}  // namespace

std::unique_ptr<DeviceKernels> MakeCudaKernels() { return std::make_unique<CudaKernels>(); }

}  // namespace fcnseg
