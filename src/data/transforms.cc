#include "data/transforms.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "data/distortion.h"
#include "image/opencv_view.h"
#include "image/preprocess.h"

namespace fcnseg {
namespace {

using Kind = Transform::Kind;

constexpr std::array kInterpolations = {cv::INTER_NEAREST, cv::INTER_LINEAR, cv::INTER_CUBIC,
                                        cv::INTER_AREA, cv::INTER_LANCZOS4};
constexpr int kTries = 10;

// How the image, or the labels, are drawn.
struct Brush {
  int interpolation = cv::INTER_NEAREST;
  cv::Scalar fill = kIgnoreLabel;
};

// Each side is rounded half to even.
Size Times(Size size, double factor) {
  const auto side = [factor](int length) {
    return static_cast<int>(std::clamp(std::nearbyint(length * factor), 1.0, 1e9));
  };
  return {side(size.width), side(size.height)};
}

void RequireBearable(Size size) {
  if (size.area() <= kMaxImagePixels) return;
  throw Error({.cause = fmt::format("would be augmented to {}, which is too large", ToString(size)),
               .remedy = "Give the transforms smaller sizes or factors."});
}

class Editor {
 public:
  Editor(const Transform& transform, Size crop, Random& random, Sample& sample)
      : t_(transform), target_(transform.SizeOr(crop)), random_(random), sample_(sample) {}

  void Apply() {
    const auto [width, height] = size();
    const double longer = std::max(width, height);
    const double shorter = std::min(width, height);
    switch (t_.kind) {
      case Kind::kStandard:
        return;
      case Kind::kResize:
        return ResizeToTarget(longer, shorter);
      case Kind::kResizeByLong:
        return Scale(t_["long_size"] / longer);
      case Kind::kResizeByShort:
        return Scale(std::min(t_["short_size"] / shorter, t_["max_size"] / longer));
      case Kind::kResizeRangeScaling:
        return Scale(std::round(random_.Uniform(t_["min_value"], t_["max_value"])) / longer);
      case Kind::kRandomShortSide:
        return ResampleTo(
            Times(size(), random_.Between(t_["min_value"], t_["max_value"]) / shorter), sample_);
      case Kind::kScalePadding: {
        const int side = std::max(width, height);
        Cut({(width - side) / 2, (height - side) / 2, side, side});
        return Resize(target_, cv::INTER_CUBIC);
      }
      case Kind::kLimitLong:
        return Scale(std::clamp(longer, t_["min_long"], t_["max_long"]) / longer);
      case Kind::kResizeStepScaling:
        return Scale(DrawStep());
      case Kind::kRandomScaleAspect:
        return Stretch();
      case Kind::kRandomRotation:
        return Rotate(t_["max_rotation"] * random_.Uniform(-1, 1));
      case Kind::kRandomPaddingCrop:
        return Cut(DrawWindow(target_));
      case Kind::kPadding:
        return Pad(target_);
      case Kind::kPaddingByAspectRatio:
        return Pad({std::max(width, static_cast<int>(height * t_["aspect_ratio"])),
                    std::max(height, static_cast<int>(width / t_["aspect_ratio"]))});
      case Kind::kRandomHorizontalFlip:
        return Flip(1);
      case Kind::kRandomVerticalFlip:
        return Flip(0);
      case Kind::kRandomDistort:
        return Distort(t_, random_, std::get<Image>(sample_.image));
      case Kind::kRandomBlur:
        return Blur(t_, random_, sample_.image);
      case Kind::kRandomNoise:
        return AddNoise(t_, random_, sample_.image);
    }
  }

 private:
  [[nodiscard]] Size size() const { return sample_.labels.size; }

  // Calls draw(from, to, brush) for the image and for the labels.
  template <typename Draw>
  void Redraw(Size size, int interpolation, const Draw& draw) {
    RequireBearable(size);
    const auto redraw = [&]<typename T>(Raster<T>& raster, const Brush& brush) {
      Raster<T> drawn(size, raster.channels);
      cv::Mat to = AsMat(drawn);
      draw(AsMat(raster), to, brush);
      raster = std::move(drawn);
    };
    Brush brush{interpolation};
    if (const auto fill = t_.arguments.find("im_padding_value"); fill != t_.arguments.end()) {
      const std::vector<double>& levels = fill->second;
      brush.fill = levels.size() == 3 && ChannelsOf(sample_.image) == 3
                       ? cv::Scalar(levels[0], levels[1], levels[2])
                       : cv::Scalar::all(levels[0]);
    }
    std::visit([&](auto& image) { redraw(image, brush); }, sample_.image);
    redraw(sample_.labels, {});
  }

  void Resize(Size to_size, int interpolation = cv::INTER_LINEAR) {
    if (to_size == size()) return;
    Redraw(to_size, interpolation, [](const cv::Mat& from, cv::Mat& to, const Brush& brush) {
      cv::resize(from, to, to.size(), 0, 0, brush.interpolation);
    });
  }
  void Scale(double factor) { Resize(Times(size(), factor)); }

  void ResizeToTarget(double longer, double shorter) {
    Size to = target_;
    if (t_["keep_ratio"] > 0) {
      to = Times(size(), std::min(std::max(to.width, to.height) / longer,
                                  std::min(to.width, to.height) / shorter));
    }
    const auto step = static_cast<int>(t_["size_divisor"]);
    auto choice = static_cast<std::size_t>(t_["interp"]);
    if (choice == kInterpolations.size()) choice = random_.Bits() % kInterpolations.size();
    Resize({RoundUp(to.width, step), RoundUp(to.height, step)}, kInterpolations[choice]);
  }

  // The window may reach beyond the image, but must meet it.
  void Cut(const cv::Rect& window) {
    const cv::Rect inside = window & cv::Rect(0, 0, size().width, size().height);
    const cv::Point before = inside.tl() - window.tl();
    const cv::Point after = window.br() - inside.br();
    Redraw({window.width, window.height}, 0,
           [&](const cv::Mat& from, cv::Mat& to, const Brush& brush) {
             cv::copyMakeBorder(from(inside), to, before.y, after.y, before.x, after.x,
                                cv::BORDER_CONSTANT | cv::BORDER_ISOLATED, brush.fill);
           });
  }

  cv::Rect DrawWindow(Size window) {
    const int x = random_.Between(0, std::max(size().width - window.width, 0));
    const int y = random_.Between(0, std::max(size().height - window.height, 0));
    return {x, y, window.width, window.height};
  }

  void Pad(Size to) {
    if (size().width <= to.width && size().height <= to.height) {
      return Cut({0, 0, to.width, to.height});
    }
    throw Error(
        {.cause = fmt::format("is {}, too large for Padding to {}", ToString(size()), ToString(to)),
         .remedy = "Give a larger target_size, or resize the images first."});
  }

  double DrawStep() {
    const double low = t_["min_scale_factor"];
    const double high = t_["max_scale_factor"];
    const double step = t_["scale_step_size"];
    if (step < 1e-6) return random_.Uniform(low, high);
    const int gaps = static_cast<int>((high - low) / step + 1) - 1;
    return gaps == 0 ? low : low + (high - low) * random_.Between(0, gaps) / gaps;
  }

  void Stretch() {
    const Size whole = size();
    const double least = t_["aspect_ratio"];
    for (int tries = 0; tries < kTries && least > 0 && t_["min_scale"] > 0; ++tries) {
      const double area = static_cast<double>(whole.area()) * random_.Uniform(t_["min_scale"], 1);
      const double aspect = random_.Uniform(least, 1 / least);
      double width = std::floor(std::sqrt(area * aspect));
      double height = std::floor(std::sqrt(area / aspect));
      if (random_.Chance(0.5)) std::swap(width, height);
      if (width >= whole.width || height >= whole.height || width * height < 1) continue;
      Cut(DrawWindow({static_cast<int>(width), static_cast<int>(height)}));
      return Resize(whole);
    }
  }

  // On a canvas that holds all of the image.
  void Rotate(double degrees) {
    const auto [width, height] = size();
    const double cos = std::cos(degrees * std::numbers::pi / 180);
    const double sin = std::sin(degrees * std::numbers::pi / 180);
    const Size canvas{static_cast<int>(width * std::abs(cos) + height * std::abs(sin)),
                      static_cast<int>(height * std::abs(cos) + width * std::abs(sin))};
    const cv::Vec2d shift = cv::Vec2d(canvas.width - 1, canvas.height - 1) / 2 -
                            cv::Matx22d(cos, sin, -sin, cos) * cv::Vec2d(width - 1, height - 1) / 2;
    const cv::Matx23d turn(cos, sin, shift[0], -sin, cos, shift[1]);
    Redraw(canvas, cv::INTER_LINEAR, [&](const cv::Mat& from, cv::Mat& to, const Brush& brush) {
      cv::warpAffine(from, to, turn, to.size(), brush.interpolation, cv::BORDER_CONSTANT,
                     brush.fill);
    });
  }

  void Flip(int axis) {
    if (!random_.Chance(t_["prob"])) return;
    Redraw(size(), 0,
           [axis](const cv::Mat& from, cv::Mat& to, const Brush&) { cv::flip(from, to, axis); });
  }

  const Transform& t_;
  Size target_;
  Random& random_;
  Sample& sample_;
};

}  // namespace

void Apply(const Transform& transform, Size crop, Random& random, Sample& sample) {
  Editor(transform, crop, random, sample).Apply();
}

void ResampleTo(Size size, Sample& sample) {
  const Size from = sample.labels.size;
  if (size == from) return;
  RequireBearable(size);
  std::visit([&](auto& image) { image = Resample(image, size); }, sample.image);
  std::vector<int> columns(size.width);
  for (int x = 0; x < size.width; ++x) columns[x] = NearestSource(x, from.width, size.width);
  LabelMap labels(size);
  for (int y = 0; y < size.height; ++y) {
    const Label* row = sample.labels.At(0, NearestSource(y, from.height, size.height));
    std::ranges::transform(columns, labels.At(0, y), [row](int x) { return row[x]; });
  }
  sample.labels = std::move(labels);
}

}  // namespace fcnseg
