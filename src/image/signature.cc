#include "image/signature.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "image/opencv_view.h"
#include "image/resample.h"

namespace fcnseg {
namespace {

constexpr Size kDetailSize{ImageSignature::kDetailSide, ImageSignature::kDetailSide};
constexpr Size kCoarseSize{ImageSignature::kCoarseSide, ImageSignature::kCoarseSide};

// JPEG's luma for three channels, so that a skimmed file gives the same. Otherwise the sum.
FeatureMap ToLuminance(const FeatureMap& image) {
  FeatureMap luminance(image.size);
  for (Index i = 0; i < image.size.area(); ++i) {
    const float* pixel = image.view().Pixel(i);
    luminance.values[i] = image.channels == 3
                              ? 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2]
                              : std::accumulate(pixel, pixel + image.channels, 0.0F);
  }
  return luminance;
}

template <typename T>
FeatureMap MakeThumbnail(const Raster<T>& image) {
  if constexpr (std::is_same_v<T, float>) {
    const auto is_missing = [](float value) { return !std::isfinite(value); };
    if (std::ranges::any_of(image.values, is_missing)) {
      FeatureMap filled = image;
      std::ranges::replace_if(filled.values, is_missing, 0.0F);
      return MakeThumbnail(filled);
    }
  }
  return ToLuminance(ResampleExactly(image, kDetailSize));
}

// Subtracts a Gaussian blur and scales to a norm of 1. A flat map becomes zero.
FeatureMap ApplyHighPass(FeatureMap map, double sigma) {
  constexpr double kRoundingError = 1e-5;
  cv::Mat values = AsMat(map);
  const double min_norm = kRoundingError * cv::norm(values);
  cv::Mat blurred;
  cv::GaussianBlur(values, blurred, {}, sigma, sigma, cv::BORDER_REPLICATE);
  values -= blurred;
  const double norm = cv::norm(values);
  values *= norm > min_norm ? 1 / norm : 0;
  return map;
}

std::int8_t Quantize(float value) { return static_cast<std::int8_t>(std::lrint(127 * value)); }

}  // namespace

std::shared_ptr<const ImageSignature> ComputeSignature(const Picture& image) {
  // Detail saturates above a tenth of its root mean square.
  constexpr float kKnee = 0.1F / ImageSignature::kDetailSide;
  const FeatureMap thumbnail =
      std::visit([](const auto& raster) { return MakeThumbnail(raster); }, image);
  auto signature = std::make_shared<ImageSignature>();
  std::ranges::transform(
      ApplyHighPass(thumbnail, 1.4).values, signature->detail.begin(),
      [](float value) { return Quantize(value / std::sqrt(value * value + kKnee * kKnee)); });
  std::ranges::transform(ApplyHighPass(ResampleExactly(thumbnail, kCoarseSize), 1).values,
                         signature->coarse.begin(), Quantize);
  return signature;
}

}  // namespace fcnseg
