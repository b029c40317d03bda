#include "torch/ops_cpu/cpu_kernels.h"

#include "kernels/batch_norm.h"
#include "kernels/cross_entropy.h"
#include "kernels/pixelwise.h"
#include "kernels/pooling.h"
#include "kernels/resample_gradient.h"
#include "kernels/training_conv.h"
#include "torch/ops_cpu/kept_memory.h"
#include "torch/ops_cpu/torch_for.h"

namespace fcnseg {
namespace {

using kernels::ConvShape;
using kernels::NthImage;
using kernels::Sampling;

float* FloatsOf(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

int ImagesOf(const at::Tensor& map) { return static_cast<int>(map.size(0)); }

// The first image of a map from ByPixel().
FeatureView First(const at::Tensor& map) {
  return {FloatsOf(map), SizeOf(map), static_cast<int>(map.size(1)), PixelStride(map)};
}

// All of them, or none of an undefined map.
FeatureView Tall(const at::Tensor& map) {
  return map.defined() ? kernels::Stacked(First(map), ImagesOf(map)) : FeatureView{};
}

kernels::NormBackward BackwardOf(const DeviceKernels::Norm& norm, const at::Tensor& gradient) {
  const NormChannels channels = norm.Channels();
  return {Tall(norm.input),  Tall(gradient),   channels.scales(),
          channels.shifts(), channels.means(), norm.relu};
}

kernels::ScoredBatch BatchOf(const DeviceKernels::Entropy& entropy, const Sampling& sampling) {
  return {First(entropy.scores), sampling, ImagesOf(entropy.scores),
          reinterpret_cast<const Label*>(entropy.labels.const_data_ptr<std::int16_t>())};
}

class CpuKernels final : public DeviceKernels {
 public:
  explicit CpuKernels(Precision precision) : precision_(precision) {}
  ~CpuKernels() override { ReleaseKeptMemory(); }

  void Step(const std::function<void()>& work) override { WithKeptMemory(work); }
  void Rest() override {
    conv_ = std::make_unique<kernels::TrainingConv>(precision_, parallel_);
    ReleaseKeptMemory();
  }

  [[nodiscard]] bool Takes(const ConvShape& shape) const override {
    return kernels::TrainingConv::Takes(shape);
  }

  at::Tensor Convolve(const ConvShape& shape, const at::Tensor& input, const at::Tensor& filter,
                      const at::Tensor& bias, Size output) override {
    at::Tensor map = NewMap(input, shape.out_channels, output);
    conv_->Forward(shape, FloatsOf(filter), FloatsOf(bias),
                   {.input = First(input), .output = First(map), .images = ImagesOf(map)});
    return map;
  }

  at::Tensor InputGradient(const ConvShape& shape, const at::Tensor& gradient,
                           const at::Tensor& filter, Size input) override {
    at::Tensor map = NewMap(gradient, shape.in_channels, input);
    conv_->InputGradient(shape, FloatsOf(filter),
                         {.input = First(gradient), .output = First(map), .images = ImagesOf(map)});
    return map;
  }

  at::Tensor FilterGradient(const ConvShape& shape, const at::Tensor& input,
                            const at::Tensor& gradient, const at::Tensor& filter) override {
    at::Tensor result = filter.new_empty_strided(filter.sizes(), filter.strides());
    conv_->FilterGradient(shape, ImagesOf(input), First(input), First(gradient), FloatsOf(result));
    return result;
  }

  at::Tensor Moments(const at::Tensor& map) override {
    at::Tensor moments = map.new_empty({2 * map.size(1) + 1}, at::kDouble);
    auto* const sums = moments.data_ptr<double>();
    kernels::SumMoments(Tall(map), sums, parallel_);
    sums[2 * map.size(1)] = static_cast<double>(Tall(map).size.area());
    return moments;
  }

  void Normalise(const Norm& norm, const NormTensors& tensors, const op::BatchNorm& op) override {
    const NormChannels channels = norm.Channels();
    const NormParameters parameters = ParametersOf(tensors, op);
    for (int c = 0; c < channels.count; ++c) ComputeNormAffine(channels, parameters, c, true);
    kernels::Combine({Tall(norm.input), Tall(norm.output), channels.scales(), channels.shifts(),
                      Tall(norm.addend), norm.relu},
                     parallel_);
  }

  at::Tensor NormSums(const Norm& norm, const at::Tensor& gradient,
                      const at::Tensor& behind) override {
    const NormChannels channels = norm.Channels();
    at::Tensor result = gradient.new_empty({2 * gradient.size(1)}, at::kDouble);
    auto* const sums = result.data_ptr<double>();
    kernels::SumNormGradient(BackwardOf(norm, gradient), Tall(norm.output), Tall(behind), sums,
                             parallel_);
    for (int c = 0; c < channels.count; ++c) {
      sums[channels.count + c] *= channels.inverse_deviations()[c];
    }
    return result;
  }

  at::Tensor NormGradient(const Norm& norm, const at::Tensor& gradient,
                          const at::Tensor& sums) override {
    const NormChannels channels = norm.Channels();
    const at::Tensor lines = gradient.new_empty({2, channels.count});
    float* const slopes = FloatsOf(lines);
    float* const offsets = slopes + channels.count;
    const auto* const numbers = sums.const_data_ptr<double>();
    for (int c = 0; c < channels.count; ++c) {
      const ChannelAffine line = ComputeStatisticsAffine(channels, numbers, c);
      slopes[c] = line.slope;
      offsets[c] = line.offset;
    }
    at::Tensor map = NewMap(gradient, channels.count, SizeOf(gradient));
    kernels::NormInputGradient(BackwardOf(norm, gradient), slopes, offsets, Tall(map), parallel_);
    return map;
  }

  at::Tensor MaxPool(const at::Tensor& input, const op::MaxPool& pool, Size output) override {
    at::Tensor map = NewMap(input, input.size(1), output);
    for (int i = 0; i < ImagesOf(map); ++i) {
      kernels::MaxPool(NthImage(First(input), i), {pool.kernel, pool.stride, pool.padding},
                       NthImage(First(map), i), parallel_);
    }
    return map;
  }

  at::Tensor MaxPoolGradient(const at::Tensor& input, const at::Tensor& output,
                             const at::Tensor& gradient, const op::MaxPool& pool) override {
    at::Tensor map = NewMap(input, input.size(1), SizeOf(input));
    kernels::MaxPoolGradient({First(input),
                              First(output),
                              First(gradient),
                              {pool.kernel, pool.stride, pool.padding},
                              ImagesOf(map)},
                             First(map), parallel_);
    return map;
  }

  at::Tensor Resample(const at::Tensor& input, const Sampling& sampling) override {
    at::Tensor map = NewMap(input, input.size(1), SizeOf(sampling));
    for (int i = 0; i < ImagesOf(map); ++i) {
      kernels::Resample(NthImage(First(input), i), sampling, NthImage(First(map), i), parallel_);
    }
    return map;
  }

  at::Tensor ResampleGradient(const at::Tensor& gradient, const Sampling& sampling,
                              Size input) override {
    at::Tensor map = NewMap(gradient, gradient.size(1), input);
    kernels::ResampleGradient(First(gradient), sampling, ImagesOf(map), First(map), parallel_);
    return map;
  }

  void CrossEntropy(const Entropy& entropy, const Sampling& sampling) override {
    kernels::CrossEntropy(BatchOf(entropy, sampling), FloatsOf(entropy.losses),
                          FloatsOf(entropy.log_divisors), FloatsOf(entropy.class_sums), parallel_);
  }

  at::Tensor CrossEntropyGradient(const Entropy& entropy, const Sampling& sampling) override {
    at::Tensor map = NewMap(entropy.scores, entropy.scores.size(1), SizeOf(entropy.scores));
    kernels::CrossEntropyGradient(
        BatchOf(entropy, sampling),
        {FloatsOf(entropy.log_divisors), FloatsOf(entropy.losses), FloatsOf(entropy.class_sums)},
        First(map), parallel_);
    return map;
  }

 private:
  Precision precision_;
  TorchFor parallel_;
  std::unique_ptr<kernels::TrainingConv> conv_ =
      std::make_unique<kernels::TrainingConv>(precision_, parallel_);
};

}  // namespace

std::unique_ptr<DeviceKernels> MakeCpuKernels(Precision precision) {
  return std::make_unique<CpuKernels>(precision);
}

}  // namespace fcnseg
