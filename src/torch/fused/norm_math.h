#pragma once

#include <cmath>

// Batch normalisation's arithmetic for one channel, which every device's kernels share.
namespace fcnseg {

#ifdef __CUDACC__
#define FCNSEG_ANY_DEVICE __host__ __device__
#else
#define FCNSEG_ANY_DEVICE
#endif

// As in DeviceKernels::Norm.
struct NormChannels {
  int count = 0;
  const double* moments = nullptr;  // Optional.
  float* factors = nullptr;

  [[nodiscard]] FCNSEG_ANY_DEVICE float* scales() const { return factors; }
  [[nodiscard]] FCNSEG_ANY_DEVICE float* shifts() const { return scales() + count; }
  [[nodiscard]] FCNSEG_ANY_DEVICE float* means() const { return shifts() + count; }
  [[nodiscard]] FCNSEG_ANY_DEVICE float* inverse_deviations() const { return means() + count; }
  [[nodiscard]] FCNSEG_ANY_DEVICE double pixels() const { return (moments + count)[count]; }
};

struct NormParameters {
  const float* scale = nullptr;
  const float* shift = nullptr;
  float* running_mean = nullptr;
  float* running_variance = nullptr;
  float epsilon = 0;
  float momentum = 0;
};

struct ChannelAffine {
  float slope = 0;
  float offset = 0;
};

// From a channel's input to its output. If it `records`, that goes to the factors, and the batch
// counts in the running statistics.
FCNSEG_ANY_DEVICE inline ChannelAffine ComputeNormAffine(const NormChannels& norm,
                                                         const NormParameters& parameters, int c,
                                                         bool records) {
  float mean = 0;
  float variance = 0;
  if (norm.moments == nullptr) {
    mean = parameters.running_mean[c];
    variance = parameters.running_variance[c];
  } else {
    const double share = 1 / norm.pixels();
    const double wide_mean = norm.moments[c] * share;
    mean = static_cast<float>(wide_mean);
    variance = static_cast<float>(norm.moments[norm.count + c] * share - wide_mean * wide_mean);
    if (variance < 0) variance = 0;
    if (records) {
      const auto follow = [&](float& running, float value) {
        running += parameters.momentum * (value - running);
      };
      follow(parameters.running_mean[c], mean);
      follow(parameters.running_variance[c], variance / static_cast<float>(1 - share));
    }
  }
  const float inverse_deviation = 1 / sqrtf(variance + parameters.epsilon);
  const float scale = parameters.scale[c] * inverse_deviation;
  const float shift = fmaf(-mean, scale, parameters.shift[c]);
  if (records) {
    norm.scales()[c] = scale;
    norm.shifts()[c] = shift;
    norm.means()[c] = mean;
    norm.inverse_deviations()[c] = inverse_deviation;
  }
  return {scale, shift};
}

// From a channel's (input - mean) to the gradient that reaches it through the batch's statistics.
// `sums` are those of DeviceKernels::NormSums.
FCNSEG_ANY_DEVICE inline ChannelAffine ComputeStatisticsAffine(const NormChannels& norm,
                                                               const double* sums, int c) {
  if (norm.moments == nullptr) return {};
  const float gain = -norm.scales()[c] / static_cast<float>(norm.pixels());
  return {gain * norm.inverse_deviations()[c] * static_cast<float>(sums[norm.count + c]),
          gain * static_cast<float>(sums[c])};
}

}  // namespace fcnseg
