#include "data/labels/scribbles.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <opencv2/imgproc.hpp>
#include <ranges>
#include <vector>

#include "data/sample.h"
#include "image/opencv_view.h"

namespace fcnseg {
namespace {

constexpr Index kMaxSampleCount = 8;

// Evenly spaced examples among those that hold any label.
std::vector<const Example*> SampleExamples(const MaskSurvey& survey) {
  std::vector<const Example*> labeled;
  for (const Example& example : survey.examples) {
    if (example.mask.entries.size() > 1) labeled.push_back(&example);
  }
  if (labeled.empty()) return {};
  return std::ranges::to<std::vector>(
      std::views::stride(labeled, CeilDiv<Index>(std::ssize(labeled), kMaxSampleCount)));
}

// One class's shapes, summed over the masks.
struct ShapeStatistics {
  double area = 0;
  double perimeter = 0;
  double component_count = 0;

  [[nodiscard]] double width() const { return 2 * area / perimeter; }
  [[nodiscard]] double length() const { return perimeter / 2 / component_count; }
};

void AddShapes(const cv::Mat& selected, ShapeStatistics& shapes) {
  cv::Mat padded;
  cv::copyMakeBorder(selected, padded, 1, 1, 1, 1, cv::BORDER_CONSTANT);
  shapes.area += cv::countNonZero(selected);
  shapes.perimeter +=
      cv::countNonZero(padded.rowRange(1, padded.rows) != padded.rowRange(0, padded.rows - 1)) +
      cv::countNonZero(padded.colRange(1, padded.cols) != padded.colRange(0, padded.cols - 1));
  cv::Mat components;
  shapes.component_count += cv::connectedComponents(selected, components) - 1;
}

// One class's pixels in one band, against the unlabeled pixels around each.
struct ContrastStatistics {
  double pixel_count = 0;
  double sample_sum = 0;
  double difference_sum = 0;
  double variance_sum = 0;
  // Mean gradient magnitudes on the shapes' outlines and beside them, weighted by outline length.
  double outline_gradient_sum = 0;
  double ambient_gradient_sum = 0;

  [[nodiscard]] double mean() const { return sample_sum / pixel_count; }
  // The standard deviation of the surroundings. The minimum is for flat synthetic images.
  [[nodiscard]] double noise() const {
    return std::max(std::sqrt(variance_sum / pixel_count), 1e-4);
  }
  [[nodiscard]] double contrast() const { return std::abs(difference_sum) / pixel_count / noise(); }
};
using BandContrasts = std::vector<ContrastStatistics>;

void AddContrast(const cv::Mat& samples, const LabelMap& labels, Label unlabeled, int radius,
                 std::size_t band_index, std::map<Label, BandContrasts>& contrasts) {
  cv::Mat weights;
  cv::Mat(AsMat(labels) == unlabeled).convertTo(weights, CV_32F, 1.0 / 255);
  const auto sum_around = [&](const cv::Mat& values) {
    cv::Mat sums;
    cv::boxFilter(values, sums, CV_64F, {2 * radius + 1, 2 * radius + 1}, {-1, -1}, false);
    return sums;
  };
  const cv::Mat counts = sum_around(weights);
  const cv::Mat sums = sum_around(samples.mul(weights));
  const cv::Mat square_sums = sum_around(samples.mul(samples).mul(weights));
  for (int i = 0; i < labels.size.area(); ++i) {
    const Label label = labels.values[i];
    const double count = counts.at<double>(i);
    if (label == unlabeled || label == kIgnoreLabel || count < 1) continue;
    BandContrasts& bands = contrasts[label];
    bands.resize(std::max(bands.size(), band_index + 1));
    const double mean = sums.at<double>(i) / count;
    ContrastStatistics& statistics = bands[band_index];
    ++statistics.pixel_count;
    statistics.sample_sum += samples.at<float>(i);
    statistics.difference_sum += samples.at<float>(i) - mean;
    statistics.variance_sum += std::max(square_sums.at<double>(i) / count - mean * mean, 0.0);
  }
}

// A structure that is darker than its surroundings here and lighter there has no mean contrast, but
// it has edges.
void AddGradients(const cv::Mat& samples, const LabelMap& labels, std::size_t band_index,
                  std::map<Label, BandContrasts>& contrasts) {
  cv::Mat dx;
  cv::Mat dy;
  cv::Sobel(samples, dx, CV_32F, 1, 0, 1);
  cv::Sobel(samples, dy, CV_32F, 0, 1, 1);
  cv::Mat gradients;
  cv::magnitude(dx, dy, gradients);
  const auto dilate = [](const cv::Mat& selected, int radius) {
    cv::Mat dilated;
    cv::dilate(selected, dilated, cv::noArray(), {-1, -1}, radius);
    return dilated;
  };
  for (auto& [label, bands] : contrasts) {
    const cv::Mat selected = AsMat(labels) == label;
    const cv::Mat outline = dilate(selected, 1) & dilate(~selected, 1);
    const int outline_count = cv::countNonZero(outline);
    if (outline_count == 0 || band_index >= bands.size()) continue;
    const cv::Mat ambient = dilate(selected, 7) & ~dilate(selected, 3);
    bands[band_index].outline_gradient_sum += outline_count * cv::mean(gradients, outline)[0];
    bands[band_index].ambient_gradient_sum += outline_count * cv::mean(gradients, ambient)[0];
  }
}

// In standard deviations of the surroundings.
constexpr double kMinVisibleContrast = 0.4;
constexpr double kMaxInvisibleGradientRatio = 1.25;

bool IsInvisible(const BandContrasts& bands) {
  return std::ranges::all_of(bands, [](const ContrastStatistics& band) {
    return band.contrast() < kMinVisibleContrast &&
           band.outline_gradient_sum <= kMaxInvisibleGradientRatio * band.ambient_gradient_sum;
  });
}

bool DifferInAnyBand(const BandContrasts& a, const BandContrasts& b) {
  return std::ranges::any_of(std::views::zip(a, b), [](const auto& pair) {
    const auto& [first, second] = pair;
    return std::abs(first.mean() - second.mean()) >
           kMinVisibleContrast * std::min(first.noise(), second.noise());
  });
}

// The largest width of a class, if every class consists of strokes.
std::optional<double> MeasureStrokeWidth(std::span<const Example* const> examples,
                                         const Labeller& labeller, Label unlabeled) {
  constexpr double kMinElongation = 8;  // A square has 4.
  std::map<Label, ShapeStatistics> shapes;
  double max_width = 12;  // napari's brush is 10 pixels wide, and larger images get wider ones.
  for (const Example* example : examples) {
    const LabelMap labels = ReadLabels(*example, labeller);
    max_width = std::max(max_width, std::min(labels.size.width, labels.size.height) / 25.0);
    for (const auto& [label, pixel_count] : CountLabels(labels)) {
      if (label != unlabeled && label != kIgnoreLabel)
        AddShapes(AsMat(labels) == label, shapes[label]);
    }
  }
  if (shapes.size() < 2) return std::nullopt;
  double width = 0;
  double stroke_width = 0;
  for (const auto& [label, shape] : shapes) {
    width = std::max(width, shape.width());
    if (shape.length() >= kMinElongation * shape.width()) {
      stroke_width = std::max(stroke_width, shape.width());
    }
  }
  // Short strokes are not elongated, but have the same brush's width.
  if (width > std::min(max_width, 1.5 * stroke_width)) return std::nullopt;
  return width;
}

}  // namespace

bool AreScribbles(const LabelTable& table, Label unlabeled, const MaskSurvey& survey) {
  constexpr int kMaxMeasuredBandCount = 8;
  const Labeller labeller(table);
  std::int64_t balance = 0;  // Positive if three quarters of the pixels are unlabeled.
  for (const auto& [value, use] : survey.values(table.reading)) {
    balance += std::ranges::contains(table.classes[unlabeled].values, value) ? use.pixels
                                                                             : -3 * use.pixels;
  }
  if (balance <= 0) return false;
  const std::vector<const Example*> examples = SampleExamples(survey);
  const std::optional<double> width = MeasureStrokeWidth(examples, labeller, unlabeled);
  if (!width) return false;

  std::map<Label, BandContrasts> contrasts;
  for (const Example* example : examples) {
    const LabeledPhoto pair = ReadLabeledPhoto(*example, labeller);
    const int band_count = ChannelsOf(pair.photo.pixels);
    const int band_step = CeilDiv(band_count, kMaxMeasuredBandCount);
    for (int index = 0; index * band_step < band_count; ++index) {
      cv::Mat samples;
      std::visit(
          [&](const auto& raster) {
            AsMat(TakeChannels(raster, index * band_step, 1)).convertTo(samples, CV_32F);
          },
          pair.photo.pixels);
      cv::patchNaNs(samples);
      AddContrast(samples, pair.labels, unlabeled, static_cast<int>(*width) + 3, index, contrasts);
      AddGradients(samples, pair.labels, index, contrasts);
    }
  }
  // The strokes must also lie in regions that differ, or the images are no evidence at all.
  return std::ranges::any_of(std::views::values(contrasts), [&](const BandContrasts& bands) {
    return IsInvisible(bands) &&
           std::ranges::any_of(std::views::values(contrasts),
                               [&](auto& other) { return DifferInAnyBand(bands, other); });
  });
}

}  // namespace fcnseg
