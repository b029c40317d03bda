#include "schema/preprocessing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace fcnseg {

std::string DescribeNormalisation(const Preprocessing& preprocessing) {
  const std::vector<int>& order = preprocessing.channel_order;
  std::string channels = fmt::format("channels {}", order);
  if (order == std::vector{0, 1, 2}) channels = "RGB";
  if (order == std::vector{2, 1, 0}) channels = "BGR";
  return fmt::format("({} - {::g}) / {::g}", channels, preprocessing.mean, preprocessing.deviation);
}

Size Scaled(Size size, double factor) {
  // A product that should be a half exactly may come out just below it.
  constexpr double kHalf = 0.5 + 1e-9;
  const auto side = [factor](int length) {
    return static_cast<int>(std::clamp(length * factor + kHalf, 1.0, double{kMaxImagePixels}));
  };
  return {side(size.width), side(size.height)};
}

Size WorkingResolution::For(Size image, double zoom) const {
  const double longer = std::max(image.width, image.height);
  const double shorter = std::min(image.width, image.height);
  double factor = value;
  if (rule == Rule::kLongSide) factor /= longer;
  if (rule == Rule::kShortSide) factor /= std::max(shorter, longer / kMaxAspect);
  return Scaled(image, (enlarges ? factor : std::min(factor, 1.0)) * zoom);
}

std::string WorkingResolution::ToString() const {
  if (rule != Rule::kScale) {
    return fmt::format("{} side {}{:g}", rule == Rule::kLongSide ? "long" : "short",
                       enlarges ? "" : "at most ", value);
  }
  return value == 1 ? "full size" : fmt::format("scale {:g}", value);
}

PixelFormat Preprocessing::format() const {
  const int channels = std::ranges::max(channel_order) + 1;
  // 8-bit grey is always read as RGB.
  return {channels == 1 && !wide_samples ? 3 : channels, wide_samples};
}

}  // namespace fcnseg
