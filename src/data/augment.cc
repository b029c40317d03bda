#include "data/augment.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <utility>

#include "data/transforms.h"
#include "image/opencv_view.h"
#include "image/preprocess.h"

namespace fcnseg {
namespace {

// Along one axis: `length` pixels from `source` in the picture land at `target` in the crop.
struct Window {
  int source = 0;
  int target = 0;
  int length = 0;
};

Window DrawWindow(int picture, int crop, Random& random) {
  const int offset = random.Between(0, std::abs(picture - crop));
  return picture >= crop ? Window{offset, 0, crop} : Window{0, offset, picture};
}

void JitterColours(Image& rgb, double range, Random& random) {
  const auto draw = [&] { return static_cast<float>(random.Uniform(1 - range, 1 + range)); };
  const float brightness = draw();
  const float contrast = draw();
  const float saturation = draw();
  const cv::Mat image = AsMat(rgb);
  const auto mean = static_cast<float>(cv::mean(image.reshape(1))[0]);
  // Saturation is about each pixel's grey, and contrast about the mean. All three are linear.
  const float gain = brightness * contrast;
  cv::Matx34f colours = cv::Matx34f::all(gain * (1 - saturation) / 3);
  for (int c = 0; c < 3; ++c) {
    colours(c, c) += gain * saturation;
    colours(c, 3) = (brightness - gain) * mean;
  }
  cv::transform(image, image, colours);
}

// Other samples have no black or white, so they vary about their mean, once normalised.
void JitterLevels(FeatureView row, float gain, float offset) {
  for (Index i = 0; i < row.size.area() * row.channels; ++i) {
    row.data[i] = gain * row.data[i] + offset;
  }
}

// Room for one more sample, which is the mean colour and ignored.
std::pair<FeatureView, View<Label>> Append(Size size, int channels, Batch& batch) {
  const Index start = std::ssize(batch.labels);
  batch.inputs.resize((start + size.area()) * channels);
  batch.labels.resize(start + size.area(), kIgnoreLabel);
  batch.sizes.push_back(size);
  return {{&batch.inputs[start * channels], size, channels}, {&batch.labels[start], size}};
}

// Zooms, crops, mirrors, recolours and normalises, touching only the pixels that are kept.
template <typename T>
void AppendStandard(const Raster<T>& image, const LabelMap& truth,
                    const Preprocessing& preprocessing, const Transform& transform,
                    const WorkingResolution& resolution, std::optional<Size> crop, Random& random,
                    Batch& batch) {
  const Size original = image.size;
  const double zoom = std::pow(transform["max_zoom"], random.Uniform(-1, 1));
  const Size scaled = resolution.For(original, zoom);
  const auto [input, labels] =
      Append(crop.value_or(scaled), static_cast<int>(preprocessing.channel_order.size()), batch);
  const Window columns = DrawWindow(scaled.width, input.size.width, random);
  const Window rows = DrawWindow(scaled.height, input.size.height, random);
  const bool flip = random.Chance(transform["flip_prob"]);

  Raster<T> cut =
      Resample(image, scaled, {columns.source, rows.source, {columns.length, rows.length}});
  if (flip) cv::flip(AsMat(cut), AsMat(cut), 1);
  std::vector<int> label_x(columns.length);
  for (int x = 0; x < columns.length; ++x) {
    label_x[x] = NearestSource(columns.source + (flip ? columns.length - 1 - x : x), original.width,
                               scaled.width);
  }
  for (int y = 0; y < rows.length; ++y) {
    const Label* from = truth.At(0, NearestSource(rows.source + y, original.height, scaled.height));
    std::ranges::transform(label_x, labels.At(columns.target, rows.target + y),
                           [from](int x) { return from[x]; });
  }
  const double range = transform["colour_range"];
  const bool rgb = preprocessing.format() == PixelFormat{};
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    if (rgb) JitterColours(cut, range, random);
  }
  const auto gain = static_cast<float>(random.Uniform(1 - range / 2, 1 + range / 2));
  const auto offset = static_cast<float>(random.Uniform(-range / 2, range / 2));

  const Size row{columns.length, 1};
  for (int y = 0; y < rows.length; ++y) {
    const FeatureView out{input.At(columns.target, rows.target + y), row, input.channels};
    Normalise<T>({cut.At(0, y), row, cut.channels}, preprocessing, out);
    if (!rgb) JitterLevels(out, gain, offset);
  }
}

// A batch's only sample in the image's own units, for further transforms.
template <typename T>
Raster<T> Restored(const Batch& batch, const Preprocessing& preprocessing, int channels) {
  Raster<T> image(batch.sizes[0], channels);
  const std::size_t inputs = preprocessing.channel_order.size();
  for (std::size_t c = 0; c < inputs; ++c) {
    for (Index i = 0; i < image.size.area(); ++i) {
      float value =
          batch.inputs[i * inputs + c] * preprocessing.deviation[c] + preprocessing.mean[c];
      if constexpr (std::is_integral_v<T>) {
        value = std::clamp<float>(value + 0.5F, 0, std::numeric_limits<T>::max());
      }
      image.view().Pixel(i)[preprocessing.channel_order[c]] = static_cast<T>(value);
    }
  }
  return image;
}

template <typename T>
void AppendCrop(const Raster<T>& image, const LabelMap& truth, const Preprocessing& preprocessing,
                Size crop, Random& random, Batch& batch) {
  const auto [input, labels] =
      Append(crop, static_cast<int>(preprocessing.channel_order.size()), batch);
  const Window columns = DrawWindow(image.size.width, crop.width, random);
  const Window rows = DrawWindow(image.size.height, crop.height, random);
  const Size row{columns.length, 1};
  for (int y = 0; y < rows.length; ++y) {
    Normalise<T>({image.At(columns.source, rows.source + y), row, image.channels}, preprocessing,
                 {input.At(columns.target, rows.target + y), row, input.channels});
    std::copy_n(truth.At(columns.source, rows.source + y), columns.length,
                labels.At(columns.target, rows.target + y));
  }
}

}  // namespace

void Augment(Sample sample, const Preprocessing& preprocessing, const Augmentation& augmentation,
             Random random, Batch& batch) {
  if (auto* floats = std::get_if<Raster<float>>(&sample.image)) {
    FillMissingSamples(*floats, preprocessing);
  }
  const Pipeline& transforms = augmentation.transforms;
  const auto crop = augmentation.whole_images ? std::nullopt : std::optional(augmentation.crop);
  // If it comes first, Standard resizes and zooms in one go.
  const auto leads = [&](const Transform& transform) { return &transform == transforms.data(); };
  const auto sets_scale = [&](const Transform& transform) {
    return transform.kind == Transform::Kind::kStandard ? leads(transform) : transform.SetsScale();
  };
  if (std::ranges::none_of(transforms, sets_scale)) {
    ResampleTo(preprocessing.resolution.For(sample.labels.size), sample);
  }
  for (const Transform& transform : transforms) {
    if (transform.kind != Transform::Kind::kStandard) {
      Apply(transform, augmentation.crop, random, sample);
      continue;
    }
    const bool last = &transform == &transforms.back();
    std::visit(
        [&]<typename T>(Raster<T>& image) {
          Batch apart;
          AppendStandard(image, sample.labels, preprocessing, transform,
                         leads(transform) ? preprocessing.resolution : WorkingResolution{}, crop,
                         random, last ? batch : apart);
          if (last) return;
          image = Restored<T>(apart, preprocessing, image.channels);
          sample.labels.size = image.size;
          sample.labels.values = std::move(apart.labels);
        },
        sample.image);
    if (last) return;
  }
  std::visit(
      [&](const auto& image) {
        AppendCrop(image, sample.labels, preprocessing, crop.value_or(image.size), random, batch);
      },
      sample.image);
}

}  // namespace fcnseg
