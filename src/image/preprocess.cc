#include "image/preprocess.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fcnseg/error.h"

namespace fcnseg {

template <typename T>
void Normalise(View<const T> image, const Preprocessing& preprocessing, FeatureView out) {
  const std::vector<int>& order = preprocessing.channel_order;
  if (std::ranges::max(order) >= image.channels) {
    throw Error({.cause = fmt::format("has {} channels, too few for the model", image.channels),
                 .remedy = "Give images like those that it was trained on."});
  }
  const auto normalised = [](T sample, float mean, float gain) {
    const bool missing = std::is_floating_point_v<T> && std::isnan(sample);
    return missing ? 0 : (static_cast<float>(sample) - mean) * gain;
  };
  const Index pixels = image.size.area();
  Index done = 0;
  if (std::ranges::equal(order, std::array{0, 1, 2}) && image.stride == 3 && out.stride == 3) {
    // Runs of whole vectors, in which each lane keeps its channel.
    constexpr int kRun = 16;
    std::array<float, std::size_t{3} * kRun> means{};
    auto gains = means;
    for (std::size_t i = 0; i < means.size(); ++i) {
      means[i] = preprocessing.mean[i % 3];
      gains[i] = 1 / preprocessing.deviation[i % 3];
    }
    for (; done + kRun <= pixels; done += kRun) {
      const T* __restrict const from = image.Pixel(done);
      float* __restrict const to = out.Pixel(done);
      for (std::size_t i = 0; i < means.size(); ++i)
        to[i] = normalised(from[i], means[i], gains[i]);
    }
  }
  for (int c = 0; c < out.channels; ++c) {
    const View<const T> from = image.Slice(order[c], 1);
    const float mean = preprocessing.mean[c];
    const float gain = 1 / preprocessing.deviation[c];
    for (Index i = done; i < pixels; ++i) out.Pixel(i)[c] = normalised(*from.Pixel(i), mean, gain);
  }
}

template void Normalise(View<const std::uint8_t>, const Preprocessing&, FeatureView);
template void Normalise(View<const std::uint16_t>, const Preprocessing&, FeatureView);
template void Normalise(View<const float>, const Preprocessing&, FeatureView);

void FillMissingSamples(Raster<float>& image, const Preprocessing& preprocessing) {
  for (std::size_t c = 0; c < preprocessing.channel_order.size(); ++c) {
    for (Index i = preprocessing.channel_order[c]; i < std::ssize(image.values);
         i += image.channels) {
      if (std::isnan(image.values[i])) image.values[i] = preprocessing.mean[c];
    }
  }
}

void Preprocess(const Picture& picture, Size size, const Preprocessing& preprocessing,
                FeatureMap& out) {
  out.Reshape(size, static_cast<int>(preprocessing.channel_order.size()));
  std::visit(
      [&]<typename T>(const Raster<T>& image) {
        if (size == image.size) return Normalise(image.view(), preprocessing, out.view());
        FeatureMap resampled = ResampleExactly(image, size);
        if constexpr (std::is_floating_point_v<T>) {
          if (std::ranges::any_of(resampled.values, [](float x) { return std::isnan(x); })) {
            Raster<float> filled = image;
            FillMissingSamples(filled, preprocessing);
            resampled = ResampleExactly(filled, size);
          }
        }
        Normalise<float>(resampled.view(), preprocessing, out.view());
      },
      picture);
}

}  // namespace fcnseg
