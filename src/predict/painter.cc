#include "predict/painter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

std::vector<bool> Choose(const LabelTable& table, const Outputs& outputs) {
  std::vector<bool> chosen(table.size(), outputs.only.empty());
  for (const std::string& name : outputs.only) {
    const Label label = table.Find(name).value_or(kIgnoreLabel);
    if (label == kIgnoreLabel) {
      throw OptionError({.cause = fmt::format("the model has no class '{}'", name),
                         .remedy = fmt::format("Choose from: {}.", Listed(table.Names(), 150))});
    }
    chosen[label] = true;
  }
  if (!outputs.only.empty()) return chosen;
  for (int c = 0; c < table.size(); ++c) {
    const std::string& name = table.classes[c].name;
    chosen[c] = !NamesBackground(name) && name != "class_0";
  }
  if (outputs.cutout && !std::ranges::contains(chosen, false)) {
    throw OptionError({.cause = "the model has no background class to cut away",
                       .remedy = "Name the classes to keep with --only."});
  }
  return chosen;
}

std::vector<MaskValue> FirstValues(const LabelTable& table) {
  std::vector<MaskValue> values;
  for (const LabelClass& entry : table.classes) {
    if (entry.values.empty()) {
      throw OptionError({.cause = fmt::format("the class '{}' has no mask value", entry.name),
                         .remedy = "Use --values numbers or --values colours."});
    }
    values.push_back(entry.values[0]);
  }
  return values;
}

template <typename T>
Raster<T> Mapped(const LabelMap& labels, const std::vector<std::uint16_t>& values, int no_data) {
  Raster<T> mapped(labels.size);
  std::ranges::transform(labels.values, mapped.values.begin(), [&](Label label) {
    return static_cast<T>(label == kIgnoreLabel ? no_data : values[label]);
  });
  return mapped;
}

}  // namespace

Painter::Painter(const LabelTable& table, const Outputs& outputs)
    : table_(table),
      names_(table.Names()),
      colours_(table.Colours()),
      chosen_(Choose(table, outputs)) {
  if (outputs.min_pixels < 1 || !(outputs.simplify >= 0)) {
    throw OptionError({.cause = "a size in pixels is out of range",
                       .remedy = "Give --min-pixels 1 or more, and --simplify 0 or more."});
  }
  if (outputs.values == MaskValues::kColours) mask_colours_ = colours_;
  if (outputs.values != MaskValues::kData) return;
  const std::vector<MaskValue> values = FirstValues(table);
  if (std::ranges::any_of(values, &MaskValue::is_colour)) {
    for (const MaskValue value : values) mask_colours_.push_back(value.colour());
    return;
  }
  for (const MaskValue value : values) mask_numbers_.push_back(value.number());
  wide_ = std::ranges::max(mask_numbers_) > 255 || table.size() > 255;
  no_data_ = wide_ ? kIgnoreLabel : 255;
  while (std::ranges::contains(mask_numbers_, no_data_)) --no_data_;
}

ImageStyle Painter::MaskStyle(const TextTags& tags, bool gaps) const {
  if (!mask_colours_.empty()) return {};
  ImageStyle style;
  if (mask_numbers_.empty()) style = {.palette = colours_, .tags = tags};
  if (gaps) style.no_data = mask_numbers_.empty() ? NoDataFor(colours_.size()) : no_data_;
  return style;
}

Picture Painter::Mask(LabelMap labels, bool gaps) const {
  if (!mask_numbers_.empty()) {
    if (wide_) return Mapped<std::uint16_t>(labels, mask_numbers_, no_data_);
    return Mapped<std::uint8_t>(labels, mask_numbers_, no_data_);
  }
  if (mask_colours_.empty()) return labels;
  Image painted(labels.size, gaps ? 4 : 3);
  for (Index i = 0; i < labels.size.area(); ++i) {
    if (labels.values[i] == kIgnoreLabel) continue;
    const auto [red, green, blue] = mask_colours_[labels.values[i]];
    const std::uint8_t pixel[] = {red, green, blue, 255};
    std::copy_n(pixel, painted.channels, painted.view().Pixel(i));
  }
  return painted;
}

Image Painter::Cutout(const Image& rgb, const LabelMap& labels) const {
  Image cutout(rgb.size, 4);
  for (Index i = 0; i < rgb.size.area(); ++i) {
    if (labels.values[i] == kIgnoreLabel || !chosen_[labels.values[i]]) continue;
    *std::copy_n(rgb.view().Pixel(i), 3, cutout.view().Pixel(i)) = 255;
  }
  return cutout;
}

Image Painter::Confidence(const FeatureMap& confidence, const LabelMap& labels) {
  Image levels(labels.size);
  std::ranges::transform(
      confidence.values, labels.values, levels.values.begin(), [](float share, Label label) {
        return label == kIgnoreLabel ? 0 : static_cast<int>(std::max(1.0F, 255 * share + 0.5F));
      });
  return levels;
}

}  // namespace fcnseg
