#include "image/sample_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace fcnseg {
namespace {

// Often marks gaps or burnt-in text, and says nothing of the range of the other samples.
constexpr int kMax16Bit = 65535;
constexpr int kMax14Bit = 16383;

// The highest value that all 3x3 pixels of some block reach in one band: the maximum without hot
// pixels, rows and columns.
int FindRobustMaximum(const Raster<std::uint16_t>& image) {
  const Size block{std::min(image.size.width, 3), std::min(image.size.height, 3)};
  int maximum = 0;
  for (int top = 0; top + block.height <= image.size.height; top += block.height) {
    for (int left = 0; left + block.width <= image.size.width; left += block.width) {
      for (int c = 0; c < image.channels; ++c) {
        int minimum = kMax16Bit;
        for (int i = 0; i < block.area() && minimum > maximum; ++i) {
          const int value = image.At(left + i % block.width, top + i / block.width)[c];
          minimum = std::min(minimum, value < kMax16Bit ? value : 0);
        }
        maximum = std::max(maximum, minimum);
      }
    }
  }
  return maximum;
}

// The right shift that gives 8-bit samples.
int ChooseShift(const Raster<std::uint16_t>& image) {
  constexpr int kMinContrast = 8 << 8;
  int minimum = kMax16Bit;
  int maximum = 0;
  bool is_widened = true;  // From 8 bits, by a shift or by repeating the byte.
  for (const int value : image.values) {
    minimum = std::min(minimum, value);
    maximum = std::max(maximum, value < kMax16Bit ? value : 0);
    is_widened = is_widened && (value % 256 == 0 || value % 257 == 0);
  }
  if (maximum <= 255) return 0;
  if (is_widened) return 8;
  const int robust_maximum = FindRobustMaximum(image);
  if (robust_maximum > kMax14Bit && robust_maximum - minimum >= kMinContrast) return 8;
  const std::string without_hot_pixels =
      maximum > 2 * robust_maximum ? fmt::format(" ({} without hot pixels)", robust_maximum) : "";
  throw Error(
      {.cause = fmt::format("has 16-bit samples that reach only from {} to {}{}, and would be "
                            "nearly blank as the 8-bit image that the model takes",
                            minimum, maximum, without_hot_pixels),
       .remedy = "Convert it to 8 bits as the training images were, or train on 16-bit images."});
}

// Reorders `values`.
float SelectQuantile(std::span<float> values, double quantile) {
  const auto nth = values.begin() + std::lround(quantile * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, nth);
  return *nth;
}

template <typename T>
SampleRange MeasureRaster(const Raster<T>& raster) {
  constexpr Index kMaxSampleCount = 8192;
  const Index count = std::ssize(raster.values);
  Index step = CeilDiv(count, kMaxSampleCount);
  // A coprime step visits every band and column.
  while (std::gcd(step, Index{raster.size.width} * raster.channels) != 1) ++step;
  std::vector<float> magnitudes;
  for (Index i = 0; i < count; i += step) {
    const auto value = static_cast<float>(raster.values[i]);
    if (!std::isnan(value) && value != kMax16Bit) magnitudes.push_back(std::abs(value));
  }
  if (magnitudes.empty()) return {};
  return {.low = SelectQuantile(magnitudes, 0.001),
          .median = SelectQuantile(magnitudes, 0.5),
          .high = SelectQuantile(magnitudes, 0.999),
          .is_float = std::is_floating_point_v<T>};
}

}  // namespace

Image NarrowTo8Bits(const Raster<std::uint16_t>& image, const Raster<std::uint16_t>& reference) {
  const int shift = ChooseShift(reference);
  Image bytes(image.size, image.channels);
  std::ranges::transform(image.values, bytes.values.begin(), [shift](int value) {
    return static_cast<std::uint8_t>(std::min(value >> shift, 255));
  });
  return bytes;
}

SampleRange MeasureSampleRange(const Picture& picture) {
  return std::visit([](const auto& raster) { return MeasureRaster(raster); }, picture);
}

SampleScale GetSampleScale(const Preprocessing& preprocessing) {
  SampleScale scale{.mean = std::ranges::min(preprocessing.mean),
                    .standard_deviation = std::ranges::max(preprocessing.deviation)};
  for (const float mean : preprocessing.mean) {
    scale.magnitude = std::max(scale.magnitude, std::abs(mean) + scale.standard_deviation);
  }
  return scale;
}

SampleScale EstimateSampleScale(std::span<const SampleRange> ranges) {
  std::vector<float> medians;
  std::vector<float> spans;
  for (const SampleRange& range : ranges) {
    if (range.is_constant()) continue;
    medians.push_back(range.median);
    spans.push_back(range.high - range.low);
  }
  if (medians.empty()) return {};
  const float mean = SelectQuantile(medians, 0.5);
  const float standard_deviation = SelectQuantile(spans, 0.5) / 4;
  return {mean, standard_deviation, mean + standard_deviation};
}

std::optional<Problem> FindScaleMismatch(const SampleRange& range, SampleScale scale) {
  if (range.is_constant()) return std::nullopt;
  // The factors leave room for clouds, water and negative controls, which are in range.
  const bool is_normalized = range.is_float && range.high <= 1 && scale.standard_deviation >= 10;
  const bool is_too_small = !range.is_float && range.high < scale.mean / 4 &&
                            range.high < scale.mean - scale.standard_deviation;
  const bool is_too_large = range.median > 8 * scale.magnitude;
  if (!is_normalized && !is_too_small && !is_too_large) return std::nullopt;
  return Problem{
      .cause = fmt::format("has samples from {:.4g} to {:.5g}, on another scale than the training "
                           "images (mean {:.5g}, standard deviation {:.4g})",
                           range.low, range.high, scale.mean, scale.standard_deviation),
      .remedy =
          "Give samples with the bit depth and units of the training images: the model "
          "normalizes them itself."};
}

void CheckSampleRange(const Picture& picture, const Preprocessing& preprocessing) {
  if (!preprocessing.wide_samples) return;
  auto problem = FindScaleMismatch(MeasureSampleRange(picture), GetSampleScale(preprocessing));
  if (problem) throw Error(std::move(*problem));
}

}  // namespace fcnseg
