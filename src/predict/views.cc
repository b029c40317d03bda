#include "predict/views.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/enum_names.h"
#include "base/machine.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "image/orientation.h"
#include "image/preprocess.h"
#include "predict/sliding.h"

namespace fcnseg {
namespace {

constexpr auto kProtocolNames =
    std::to_array<std::string_view>({"fcnseg", "torchvision", "mmsegmentation", "paddleseg-2.4"});
constexpr Index kTorchvisionSide = 520;

// mmsegmentation scales the image as it is stored, not the one that its plain test resizes.
bool StartsFromFullSize(const Inference& inference) {
  return inference.protocol == Protocol::kPaddleSeg24 ||
         (inference.protocol == Protocol::kMmsegmentation && inference.scales != std::vector{1.0});
}

// The longer side is rounded down.
Size TorchvisionSize(Size image) {
  const int shorter = std::min(image.width, image.height);
  const auto side = [&](int length) {
    return static_cast<int>(std::min<Index>(kTorchvisionSide * length / shorter, kMaxImagePixels));
  };
  return {side(image.width), side(image.height)};
}

// Mixes rows with a triangle filter, which `antialias` widens when shrinking, as Pillow does.
FeatureMap ResizeRows(const FeatureMap& from, int height, bool antialias) {
  FeatureMap to({from.size.width, height}, from.channels);
  const double ratio = static_cast<double>(from.size.height) / height;
  const double reach = antialias ? std::max(ratio, 1.0) : 1;
  for (int y = 0; y < height; ++y) {
    const double centre = (y + 0.5) * ratio - 0.5;
    const int first = std::max(static_cast<int>(std::floor(centre - reach)) + 1, 0);
    const int end = std::min(static_cast<int>(std::ceil(centre + reach)), from.size.height);
    const auto weight = [&](int row) { return reach - std::abs(row - centre); };
    double total = 0;
    for (int row = first; row < end; ++row) total += weight(row);
    for (int row = first; row < end; ++row) {
      const auto share = static_cast<float>(weight(row) / total);
      std::transform(to.At(0, y), to.At(0, y + 1), from.At(0, row), to.At(0, y),
                     [share](float sum, float value) { return sum + share * value; });
    }
  }
  return to;
}

}  // namespace

Protocol ParseProtocol(std::string_view name) {
  try {
    return FromName<Protocol>(Lowercase(name), kProtocolNames);
  } catch (const std::invalid_argument&) {
    throw OptionError({.cause = fmt::format("there is no protocol '{}'", name),
                       .remedy = fmt::format("Choose from: {}.", fmt::join(kProtocolNames, ", "))});
  }
}

std::string ToString(Protocol protocol) { return NameOf(protocol, kProtocolNames); }

void CheckInference(const Inference& inference) {
  const auto require = [](bool holds, const std::string& cause, const char* remedy) {
    if (!holds) throw OptionError({.cause = cause, .remedy = remedy});
  };
  const auto in_range = [](double scale) { return scale >= 0.05 && scale <= 8; };
  require(!inference.scales.empty() && std::ranges::all_of(inference.scales, in_range),
          fmt::format("the scales cannot be {}", inference.scales),
          "Give factors from 0.05 to 8, as in 0.75,1,1.25.");
  for (const auto& size : {inference.size, inference.window, inference.stride}) {
    if (size) std::ignore = ParseSize(ToString(*size));
  }
  require(inference.window || !inference.stride, "there is a stride, but no window",
          "Give --window too.");
  if (const auto& window = inference.window) {
    const Size stride = inference.stride.value_or(*window);
    require(stride.width <= window->width && stride.height <= window->height,
            "windows at that stride would leave gaps", "Give a --stride of at most the --window.");
  }
  require(inference.memory_mb >= 0, "the memory cannot be negative",
          "Give --memory in megabytes, or 0 never to tile.");
}

std::string DescribeViews(const Inference& inference, const WorkingResolution& resolution) {
  std::string size = StartsFromFullSize(inference) ? "full size" : resolution.ToString();
  if (inference.protocol == Protocol::kTorchvision) {
    size = fmt::format("short side {}", kTorchvisionSide);
  }
  std::string text = "the network ran at " + (inference.size ? ToString(*inference.size) : size);
  if (inference.scales != std::vector{1.0}) {
    text += fmt::format(", times {}", fmt::join(inference.scales, ", "));
  }
  if (const auto& window = inference.window) {
    text += fmt::format(", in windows of {} at a stride of {}", ToString(*window),
                        ToString(inference.stride.value_or(UsualStride(*window))));
  }
  if (inference.flip_vertical) {
    text += inference.flip ? ", with flips both ways" : ", with vertical flips";
  } else {
    text += inference.flip ? ", with flips" : ", without flips";
  }
  if (inference.protocol != Protocol::kFcnseg) text += ", as in " + ToString(inference.protocol);
  return inference.refine ? text + ", and was refined" : text;
}

Size ViewSize(const Inference& inference, const WorkingResolution& resolution, Size image,
              double scale) {
  if (inference.size) return Scaled(*inference.size, scale);
  if (inference.protocol == Protocol::kTorchvision) return Scaled(TorchvisionSize(image), scale);
  return StartsFromFullSize(inference) ? Scaled(image, scale) : resolution.For(image, scale);
}

// Pillow rounds whole-number samples after each axis, OpenCV after both, and Paddle never.
FeatureMap ResizeAs(Protocol protocol, const Picture& picture, Size size) {
  constexpr int kTransposed = 5;
  const bool pillow = protocol == Protocol::kTorchvision;
  const bool rounds =
      protocol != Protocol::kPaddleSeg24 && !std::holds_alternative<FeatureMap>(picture);
  const auto round = [](FeatureMap& map) {
    for (float& value : map.values) value = std::floor(value + 0.5F);
  };
  RequireMemoryFor(3 * std::max(SizeOf(picture).area(), size.area()) * ChannelsOf(picture), size);
  FeatureMap map(SizeOf(picture), ChannelsOf(picture));
  std::visit([&](const auto& raster) { std::ranges::copy(raster.values, map.values.begin()); },
             picture);
  if (size == map.size) return map;
  map = ResizeRows(Upright(std::move(map), kTransposed), size.width, pillow);
  if (rounds && pillow) round(map);
  map = ResizeRows(Upright(std::move(map), kTransposed), size.height, pillow);
  if (rounds) round(map);
  return map;
}

void ScaleSeries::Next(Size size, FeatureMap& input) {
  RequireMemoryFor(size.area() * ChannelsOf(image_), size);
  if (protocol_ == Protocol::kFcnseg) return Preprocess(image_, size, preprocessing_, input);
  // Until version 2.8, PaddleSeg resampled each scale from the one before.
  const bool chained = protocol_ == Protocol::kPaddleSeg24 && latest_;
  latest_ = ResizeAs(protocol_, chained ? *latest_ : image_, size);
  Preprocess(*latest_, size, preprocessing_, input);
}

void Flip::Apply(FeatureView map) const {
  const auto [width, height] = map.size;
  for (int y = 0; vertical && y < height / 2; ++y) {
    std::swap_ranges(map.At(0, y), map.At(0, y + 1), map.At(0, height - 1 - y));
  }
  for (int y = 0; horizontal && y < height; ++y) {
    for (int x = 0; x < width / 2; ++x) {
      std::swap_ranges(map.At(x, y), map.At(x + 1, y), map.At(width - 1 - x, y));
    }
  }
}

std::vector<Flip> FlipsOf(const Inference& inference) {
  std::vector<Flip> flips(1);
  if (inference.flip) flips.push_back({true, false});
  if (inference.flip_vertical) flips.push_back({false, true});
  if (inference.flip && inference.flip_vertical) flips.push_back({true, true});
  return flips;
}

}  // namespace fcnseg
