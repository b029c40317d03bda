#include "data/image_statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/problems.h"
#include "data/sample.h"

namespace fcnseg {
namespace {

constexpr Index kMostImages = 200;
constexpr Index kMostPixelsOfEach = 50'000;

// Welford's running mean, which stays exact where the deviation is tiny beside it.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void Add(const Moments& other) {
    if (other.count == 0) return;
    const double shift = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + shift * shift * count * share;
    mean += shift * share;
    count += other.count;
  }
};

template <typename T>
std::vector<Moments> Measure(const Raster<T>& raster, const Validity& validity) {
  std::vector<Moments> bands(raster.channels);
  Index step = CeilDiv(raster.size.area(), kMostPixelsOfEach);
  while (std::gcd(step, raster.size.width) != 1) ++step;  // So that it meets every column.
  for (Index i = 0; i < raster.size.area(); i += step) {
    if (!validity.valid.values.empty() && validity.valid.values[i] == 0) continue;
    for (int c = 0; c < raster.channels; ++c) {
      const double value = raster.view().Pixel(i)[c];
      const bool is_missing = validity.has_missing_samples && value == kMissing16BitSample;
      if (!std::isnan(value) && !is_missing) bands[c].Add({1, value, 0});
    }
  }
  return bands;
}

std::vector<Moments> MeasureExample(const Example& example, PixelFormat format) {
  Photo photo = ReadImage(example);
  const Validity validity = std::exchange(photo.validity, {});
  return std::visit(
      [&](const auto& raster) { return Measure(raster, validity); },
      Blaming(example.files.image, [&] { return Conform(std::move(photo), format); }));
}

}  // namespace

Preprocessing FitPreprocessing(const Preprocessing& expected, std::span<const Example> examples,
                               PixelFormat format, ParallelFor& parallel) {
  const bool same_channels = std::ssize(expected.channel_order) == format.channels;
  if (expected.format() == format && same_channels && !format.wide) return expected;
  if (format == PixelFormat{}) return {};
  // Caffe's networks take 8-bit levels undivided.
  const bool from_photos = expected.format() == PixelFormat{};
  const float spread = from_photos ? Preprocessing().deviation[0] / expected.deviation[0] : 1;
  const Index count = std::min(std::ssize(examples), kMostImages);
  std::vector<std::vector<Moments>> measured(count);
  parallel(count, [&](Index i, int /*worker*/) {
    measured[i] = MeasureExample(examples[i * std::ssize(examples) / count], format);
  });
  Preprocessing preprocessing{
      .channel_order = {}, .mean = {}, .deviation = {}, .wide_samples = format.wide};
  for (int c = 0; c < format.channels; ++c) {
    Moments band;
    for (const std::vector<Moments>& image : measured) band.Add(image[c]);
    preprocessing.channel_order.push_back(c);
    preprocessing.mean.push_back(static_cast<float>(band.mean));
    preprocessing.deviation.push_back(
        band.squares > 0 ? static_cast<float>(std::sqrt(band.squares / band.count)) / spread : 1);
  }
  return preprocessing;
}

}  // namespace fcnseg
