#include "image/resample.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

namespace fcnseg {
namespace {

// How a stretch of one axis is resampled: each output is a weighted sum of a run of inputs.
class Axis {
 public:
  Axis(Index from, Index to, Index first, Index end) {
    for (Index out = first; out < end; ++out) {
      if (to < from) {
        AddArea(out, from, to);
      } else {
        AddBilinear(out, from, to);
      }
      ends_.push_back(std::ssize(weights_));
      reach_ = std::max(reach_, firsts_.back() + std::ssize(Weights(out - first)));
    }
  }

  // One past the last input that it reads.
  [[nodiscard]] Index reach() const { return reach_; }
  [[nodiscard]] Index First(Index out) const { return firsts_[out]; }
  [[nodiscard]] std::span<const float> Weights(Index out) const {
    return {weights_.data() + ends_[out], weights_.data() + ends_[out + 1]};
  }

 private:
  // Measured in 1 / `to` of an input pixel, so that the overlaps are exact.
  void AddArea(Index out, Index from, Index to) {
    const Index begin = out * from;
    const Index end = begin + from;
    firsts_.push_back(begin / to);
    for (Index in = firsts_.back(); in * to < end; ++in) {
      const Index overlap = std::min(end, (in + 1) * to) - std::max(begin, in * to);
      weights_.push_back(static_cast<float>(overlap) / static_cast<float>(from));
    }
  }

  void AddBilinear(Index out, Index from, Index to) {
    const Index at = std::clamp<Index>((2 * out + 1) * from - to, 0, 2 * to * (from - 1));
    const float share = static_cast<float>(at % (2 * to)) / static_cast<float>(2 * to);
    firsts_.push_back(at / (2 * to));
    weights_.push_back(1 - share);
    if (share > 0) weights_.push_back(share);
  }

  std::vector<Index> firsts_;
  std::vector<Index> ends_ = {0};
  std::vector<float> weights_;
  Index reach_ = 0;
};

// Channels are mixed this many at a time, as one vector, so both rows need as many floats to spare.
constexpr int kLanes = 4;

// `row` starts at the first input that `columns` reads.
void MixColumns(const float* row, const Axis& columns, FeatureView out) {
  using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));
  for (Index x = 0; x < out.size.width; ++x) {
    for (int c = 0; c < out.channels; c += kLanes) {
      const float* in = row + (columns.First(x) - columns.First(0)) * out.channels + c;
      Lanes sum{};
      for (const float weight : columns.Weights(x)) {
        Lanes values;
        std::memcpy(&values, in, sizeof values);
        sum += weight * values;
        in += out.channels;
      }
      std::memcpy(out.Pixel(x) + c, &sum, sizeof sum);
    }
  }
}

template <typename Out, typename T>
Raster<Out> ResampleAs(const Raster<T>& image, Size size, Rect window) {
  Raster<Out> resampled(window.size, image.channels);
  if (resampled.values.empty()) return resampled;
  const Axis columns(image.size.width, size.width, window.left, window.right());
  const Axis rows(image.size.height, size.height, window.top, window.bottom());
  const Index inputs = (columns.reach() - columns.First(0)) * image.channels;
  const Index outputs = Index{window.size.width} * image.channels;
  std::vector<float> mixed(inputs + kLanes);
  std::vector<float> row(outputs + kLanes);
  for (Index y = 0; y < window.size.height; ++y) {
    std::ranges::fill(mixed, 0.0F);
    for (Index from = rows.First(y); const float weight : rows.Weights(y)) {
      const T* in = image.At(columns.First(0), from++);
      for (float& sum : std::span(mixed).first(inputs)) sum += weight * static_cast<float>(*in++);
    }
    MixColumns(mixed.data(), columns, {row.data(), {window.size.width, 1}, image.channels});
    std::transform(row.begin(), row.begin() + outputs, resampled.At(0, y), [](float x) {
      return static_cast<Out>(std::is_integral_v<Out> ? x + 0.5F : x);
    });
  }
  return resampled;
}

}  // namespace

template <typename T>
FeatureMap ResampleExactly(const Raster<T>& image, Size size) {
  return ResampleAs<float>(image, size, {.size = size});
}

template <typename T>
Raster<T> Resample(const Raster<T>& image, Size size, Rect window) {
  return size == image.size ? Cut(image, window) : ResampleAs<T>(image, size, window);
}

template FeatureMap ResampleExactly(const Image&, Size);
template FeatureMap ResampleExactly(const Raster<std::uint16_t>&, Size);
template FeatureMap ResampleExactly(const Raster<float>&, Size);
template Image Resample(const Image&, Size, Rect);
template Raster<std::uint16_t> Resample(const Raster<std::uint16_t>&, Size, Rect);
template Raster<float> Resample(const Raster<float>&, Size, Rect);

}  // namespace fcnseg
