#include "data/mask_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <tuple>

#include "base/text.h"
#include "data/labels/mask_summary.h"

namespace fcnseg {
namespace {

constexpr std::uint16_t kBackgroundValue = 0;

std::uint8_t GetBrightness(const Mask& mask, std::uint32_t code) {
  const Rgb color = mask.Colour(code);
  return std::max({color.red, color.green, color.blue});
}

Mask ReadFurtherMask(const Pair& pair, std::size_t index, Size expected_size) {
  const std::filesystem::path& file = pair.more_masks[index];
  Mask mask = ReadMask(file, pair.more_mask_pages.empty() ? Page() : pair.more_mask_pages[index]);
  if (mask.size() != expected_size) {
    throw Error({file,
                 fmt::format("is {}, but {} is {}", ToString(mask.size()), pair.mask.string(),
                             ToString(expected_size)),
                 "Export both at their image's size."});
  }
  return mask;
}

Mask UniteObjects(Mask mask, const Pair& pair) {
  for (std::size_t i = 0; i < pair.more_masks.size(); ++i) {
    Mask more = ReadFurtherMask(pair, i, mask.size());
    for (Mask* part : {&mask, &more}) {
      if (part->kind == Mask::Kind::kGrey && part->bytes.channels == 1) continue;
      Image grey(part->size());
      part->ForEachRun([&](int x, int y, int length, std::uint32_t code) {
        std::fill_n(grey.At(x, y), length, GetBrightness(*part, code));
      });
      *part = {.bytes = std::move(grey), .lossy = part->lossy};
    }
    std::ranges::transform(mask.bytes.values, more.bytes.values, mask.bytes.values.begin(),
                           std::ranges::max);
  }
  return mask;
}

Mask MergeClasses(const Mask& first, const Pair& pair, Findings* findings) {
  struct Layer {
    Foreground foreground;
    std::uint16_t value = 0;
  };
  std::vector<Layer> layers = {{FindForeground(first), pair.mask_classes[0].value}};
  for (std::size_t i = 0; i < pair.more_masks.size(); ++i) {
    layers.push_back(
        {FindForeground(ReadFurtherMask(pair, i, first.size())), pair.mask_classes[i + 1].value});
  }
  std::erase_if(layers, [](const Layer& layer) { return layer.value == kBackgroundValue; });
  std::ranges::stable_sort(layers, {}, [](const Layer& layer) {
    return std::tuple(layer.value == Mask::kNoData, -layer.foreground.area);
  });

  Raster<std::uint16_t> canvas(first.size());
  std::vector<bool> overlapped(canvas.values.size());
  for (const auto& [foreground, value] : layers) {
    for (const auto [begin, end] : foreground.spans) {
      for (Index i = begin; i < end; ++i) {
        const std::uint16_t below = std::exchange(canvas.values[i], value);
        if (below != kBackgroundValue && below != value && value != Mask::kNoData) {
          overlapped[i] = true;
        }
      }
    }
  }
  if (const auto count = std::ranges::count(overlapped, true); count > 0 && findings != nullptr) {
    findings->warnings.push_back(
        {pair.image, fmt::format("has {} in the masks of several classes", Counted(count, "pixel")),
         "Such a pixel takes the class of the mask with the smallest area."});
  }
  Mask merged = ToMask(canvas);
  merged.orientation = first.orientation;
  return merged;
}

}  // namespace

Foreground FindForeground(const Mask& mask) {
  constexpr int kMaxCompressionNoise = 32;
  const auto get_level = [&](std::uint32_t code) -> int {
    // A palette that was saved without colors is all black.
    const bool is_index = mask.kind == Mask::Kind::kPalette && code > 0 && mask.palette[0] == Rgb{};
    return mask.IsNoData(code) ? 0 : std::max<int>(GetBrightness(mask, code), is_index ? 1 : 0);
  };
  std::bitset<256> levels(1);
  int max_level = 0;
  mask.ForEachRun([&](int, int, int, std::uint32_t code) {
    const int level = get_level(code);
    levels.set(level);
    max_level = std::max(max_level, level);
  });
  const bool soft =
      mask.lossy || (levels.count() > 2 && max_level == 255 && Summarise(mask).two_level);
  const int threshold = soft ? std::max(max_level / 2, kMaxCompressionNoise) : 0;

  Foreground foreground{.binary = soft || levels.count() <= 2};
  mask.ForEachRun([&](int x, int y, int length, std::uint32_t code) {
    if (get_level(code) <= threshold) return;
    const Index begin = Index{y} * mask.size().width + x;
    foreground.spans.push_back({begin, begin + length});
    foreground.area += length;
  });
  return foreground;
}

Mask ReadMasks(const Pair& pair, Findings* findings) {
  Mask mask = ReadMask(pair.mask, pair.mask_page);
  return pair.mask_classes.empty() ? UniteObjects(std::move(mask), pair)
                                   : MergeClasses(mask, pair, findings);
}

}  // namespace fcnseg
