#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/types.h"

// NOLINTNEXTLINE(readability-identifier-naming): yaml-cpp's name.
namespace YAML {
class Node;
}

namespace fcnseg {

class YamlFile;

// One step of augmentation. Names and arguments are PaddleSeg's where it has the same.
struct Transform {
  enum class Kind : std::uint8_t {
    kStandard,
    kResize,
    kResizeByLong,
    kResizeByShort,
    kResizeRangeScaling,
    kRandomShortSide,
    kScalePadding,
    kLimitLong,
    kResizeStepScaling,
    kRandomScaleAspect,
    kRandomRotation,
    kRandomPaddingCrop,
    kPadding,
    kPaddingByAspectRatio,
    kRandomHorizontalFlip,
    kRandomVerticalFlip,
    kRandomDistort,
    kRandomBlur,
    kRandomNoise,
  };

  Kind kind = Kind::kStandard;
  // All that it takes. A word is its place among the choices; a size has a width and a height.
  std::map<std::string, std::vector<double>, std::less<>> arguments;

  [[nodiscard]] double operator[](std::string_view name) const;
  // Its one size, which is `crop` unless given.
  [[nodiscard]] Size SizeOr(Size crop) const;
  void SetSize(std::optional<Size> size);
  // Whether the scale of its result is the same for an image of any resolution.
  [[nodiscard]] bool SetsScale() const { return kind <= Kind::kScalePadding; }
  bool operator==(const Transform&) const = default;
};

using Pipeline = std::vector<Transform>;

// The size that every image has after it, if there is one.
[[nodiscard]] std::optional<Size> FinalSize(const Pipeline& pipeline, Size crop);

// Each transform is a name, or a map of `type` and arguments. Both throw Error.
[[nodiscard]] Transform ReadTransform(const YamlFile& yaml, const YAML::Node& node);
[[nodiscard]] Pipeline ReadPipeline(const YamlFile& yaml, const YAML::Node& node);

// Reads such a list, whose brackets may be left out, or "none". Throws OptionError.
[[nodiscard]] Pipeline ParsePipeline(std::string_view text);

// One line of YAML, with every argument.
[[nodiscard]] std::string ToText(const Transform& transform);
[[nodiscard]] std::string ToText(const Pipeline& pipeline);

}  // namespace fcnseg
