#include "data/distortion.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <string>

#include "image/opencv_view.h"

namespace fcnseg {
namespace {

// What is left of the image at a factor of 0.
cv::Mat Degenerate(const std::string& quality, const cv::Mat& rgb) {
  cv::Mat plain(rgb.size(), rgb.type(), cv::Scalar());
  if (quality == "sharpness") {
    const cv::Matx33f smoothing(1, 1, 1, 1, 5, 1, 1, 1, 1);
    cv::filter2D(rgb, plain, -1, smoothing / 13.0F);
  } else if (quality != "brightness") {
    cv::Mat grey;
    cv::cvtColor(rgb, grey, cv::COLOR_RGB2GRAY);
    if (quality == "contrast") grey = cv::mean(grey);
    cv::cvtColor(grey, plain, cv::COLOR_GRAY2RGB);
  }
  return plain;
}

// `turn` is in 256ths of the circle.
void TurnHue(int turn, Image& rgb) {
  Image hsv(rgb.size, 3);
  cv::cvtColor(AsMat(rgb), AsMat(hsv), cv::COLOR_RGB2HSV_FULL);
  for (std::size_t i = 0; i < hsv.values.size(); i += 3) hsv.values[i] += turn;
  cv::cvtColor(AsMat(hsv), AsMat(rgb), cv::COLOR_HSV2RGB_FULL);
}

}  // namespace

void Distort(const Transform& transform, Random& random, Image& rgb) {
  std::vector<std::string> qualities = {"brightness", "contrast", "saturation", "hue", "sharpness"};
  random.Shuffle(qualities);
  const cv::Mat image = AsMat(rgb);
  for (const std::string& quality : qualities) {
    if (!random.Chance(transform[quality + "_prob"])) continue;
    const double change = transform[quality + "_range"] * random.Uniform(-1, 1);
    if (quality == "hue") {
      TurnHue(static_cast<int>(std::lround(change)), rgb);
    } else {
      cv::addWeighted(image, 1 + change, Degenerate(quality, image), -change, 0, image);
    }
  }
}

void Blur(const Transform& transform, Random& random, Picture& picture) {
  if (!random.Chance(transform["prob"])) return;
  const cv::Mat image = std::visit([](const auto& raster) { return AsMat(raster); }, picture);
  // OpenCV derives whichever of the two is 0 from the other.
  const double sigma = transform["max_sigma"] * (1 - random.Uniform());
  const int side = sigma > 0 ? 0 : random.Between(3, 9) | 1;
  cv::GaussianBlur(image, image, {side, side}, sigma);
}

void AddNoise(const Transform& transform, Random& random, Picture& picture) {
  if (!random.Chance(transform["prob"])) return;
  const auto sigma = static_cast<float>(random.Uniform(0, transform["max_sigma"]));
  std::visit(
      [&]<typename T>(Raster<T>& raster) {
        for (T& value : raster.values) {
          value = cv::saturate_cast<T>(static_cast<float>(value) + sigma * random.Normal());
        }
      },
      picture);
}

}  // namespace fcnseg
