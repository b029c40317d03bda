#include "image/mask_alpha.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include <vector>

#include "base/picture.h"

namespace fcnseg {
namespace {

constexpr int kMaxSmallStep = 48;

// Color statistics of the pixels whose alpha lies in one range.
struct ToneStatistics {
  Index pixel_count = 0;
  Index color_count = 0;
  Index minor_pixel_count = 0;  // Not of the kDominantColorCount most frequent colors.
  Index pair_count = 0;         // Adjacent pixels,
  Index step_count = 0;         // those of them that differ,
  Index small_step_count = 0;   // and those that differ slightly.
};

class LayerAnalyzer {
 public:
  explicit LayerAnalyzer(const Image& layer) : layer_(layer), channels_(layer.channels - 1) {}

  [[nodiscard]] ToneStatistics MeasureTones(int min_alpha, int max_alpha) const {
    constexpr Index kMaxSampleCount = 1 << 17;
    constexpr Index kDominantColorCount = 8;
    const auto is_selected = [&](const std::uint8_t* pixel) {
      return pixel[channels_] >= min_alpha && pixel[channels_] <= max_alpha;
    };
    Index selected_count = 0;
    for (Index i = 0; i < layer_.size.area(); ++i) {
      selected_count += is_selected(layer_.view().Pixel(i)) ? 1 : 0;
    }
    ToneStatistics tones;
    std::unordered_map<std::uint32_t, Index> histogram;
    // Adjacent gray levels may be class numbers, so only the smallest steps count as small.
    const int max_small_step = channels_ == 1 ? 2 : kMaxSmallStep;
    ForEachPair(
        1 + selected_count / kMaxSampleCount,
        [&](const std::uint8_t* pixel) {
          if (!is_selected(pixel)) return;
          ++tones.pixel_count;
          ++histogram[PackColor(pixel)];
        },
        [&](const std::uint8_t* a, const std::uint8_t* b) {
          if (!is_selected(a) || !is_selected(b)) return;
          const int step = MeasureStep(a, b);
          ++tones.pair_count;
          if (step > 0) ++tones.step_count;
          if (step > 0 && step <= max_small_step) ++tones.small_step_count;
        });
    auto counts = std::ranges::to<std::vector>(std::views::values(histogram));
    std::ranges::sort(counts, std::greater());
    tones.color_count = std::ssize(counts);
    tones.minor_pixel_count = std::reduce(
        counts.begin() + std::min(kDominantColorCount, tones.color_count), counts.end());
    return tones;
  }

  // Whether the color changes where alpha crosses `threshold`, as it does around paint.
  [[nodiscard]] bool HasColorEdgeAt(int threshold) const {
    Index balance = 0;
    ForEachPair(
        1, [](const std::uint8_t*) {},
        [&](const std::uint8_t* a, const std::uint8_t* b) {
          if ((a[channels_] > threshold) == (b[channels_] > threshold)) return;
          balance += MeasureStep(a, b) > kMaxSmallStep ? 1 : -1;
        });
    return balance > 0;
  }

  [[nodiscard]] bool IsContinuous(const ToneStatistics& tones) const {
    if (tones.color_count > 4 && 2 * tones.color_count > tones.pixel_count) return true;
    if (4 * tones.minor_pixel_count <= tones.pixel_count) return false;
    const bool gray = channels_ == 1;
    const bool dense_steps = 6 * tones.step_count > tones.pair_count;
    const bool small_steps = 4 * tones.small_step_count > 3 * tones.step_count;
    if (tones.color_count > (gray ? 64 : 256) && small_steps) return true;
    if (!gray) return dense_steps && (small_steps || tones.color_count > 256);
    return tones.color_count > 32 ? dense_steps : 3 * tones.step_count > tones.pair_count * 2;
  }

 private:
  // In every `row_step`-th row: each pixel, and its pairs with the pixels right of and below it.
  template <typename VisitPixel, typename VisitPair>
  void ForEachPair(Index row_step, const VisitPixel& visit_pixel,
                   const VisitPair& visit_pair) const {
    const auto [width, height] = layer_.size;
    for (Index y = 0; y < height; y += row_step) {
      for (Index x = 0; x < width; ++x) {
        const std::uint8_t* pixel = layer_.At(x, y);
        visit_pixel(pixel);
        if (x + 1 < width) visit_pair(pixel, layer_.At(x + 1, y));
        if (y + 1 < height) visit_pair(pixel, layer_.At(x, y + 1));
      }
    }
  }

  [[nodiscard]] std::uint32_t PackColor(const std::uint8_t* pixel) const {
    std::uint32_t color = 0;
    for (int c = 0; c < channels_; ++c) color = (color << 8) | pixel[c];
    return color;
  }

  [[nodiscard]] int MeasureStep(const std::uint8_t* a, const std::uint8_t* b) const {
    int step = 0;
    for (int c = 0; c < channels_; ++c) step = std::max(step, std::abs(a[c] - b[c]));
    return step;
  }

  const Image& layer_;
  int channels_;
};

AlphaRole FindAlphaRole(const Image& layer, int max_alpha, bool lossy) {
  const LayerAnalyzer analyzer(layer);
  const ToneStatistics opaque = analyzer.MeasureTones(max_alpha - max_alpha / 16, max_alpha);
  // Compression noise makes flat colors look continuous.
  if (!lossy) {
    if (analyzer.IsContinuous(opaque)) return AlphaRole::kCutout;
    // A small or smooth object has few tones, but the photo continues under the transparent pixels.
    if (max_alpha > 0 && analyzer.IsContinuous(analyzer.MeasureTones(0, 0)) &&
        (6 * opaque.step_count > opaque.pair_count || !analyzer.HasColorEdgeAt(0))) {
      return AlphaRole::kCutout;
    }
  }
  return opaque.color_count == 1 ? AlphaRole::kShape : AlphaRole::kNone;
}

// Opacities this low are invisible, so they are class numbers. 255 may be void among them.
bool HoldsClassNumbers(const Image& alpha) {
  constexpr int kMinVisibleAlpha = 32;
  const auto is_visible = [](int value) { return value >= kMinVisibleAlpha && value < 255; };
  const auto is_number = [](int value) { return value > 0 && value < kMinVisibleAlpha; };
  return std::ranges::none_of(alpha.values, is_visible) &&
         std::ranges::any_of(alpha.values, is_number);
}

bool HasOneColor(const Image& colors) {
  return std::equal(colors.values.begin() + colors.channels, colors.values.end(),
                    colors.values.begin());
}

}  // namespace

FlattenedMask FlattenAlpha(const Image& layer, bool lossy) {
  const int channels = layer.channels - 1;
  Image colors = TakeChannels(layer, 0, channels);
  Image alpha = TakeChannels(layer, channels, 1);
  const auto [min_alpha, max_alpha] = std::ranges::minmax(alpha.values);
  if (min_alpha == 255) return {std::move(colors)};

  AlphaRole role = FindAlphaRole(layer, max_alpha, lossy);
  const bool labels_in_alpha = role == AlphaRole::kCutout || HasOneColor(colors);
  if (labels_in_alpha && HoldsClassNumbers(alpha)) {
    return {std::move(alpha), role == AlphaRole::kCutout ? role : AlphaRole::kShape};
  }
  // Some writers leave alpha at zero all over, and mean nothing by it.
  if (min_alpha == max_alpha && (max_alpha > 0 || !labels_in_alpha)) return {std::move(colors)};

  // Paint may be translucent, so the threshold is half of its opacity.
  const int threshold = role == AlphaRole::kCutout && max_alpha > 127 ? 127 : max_alpha / 2;
  if (role != AlphaRole::kCutout) {
    for (Index i = 0; i < layer.size.area(); ++i) {
      if (alpha.values[i] <= threshold) std::fill_n(colors.view().Pixel(i), channels, 0);
    }
    if (std::ranges::max(colors.values) > 0) return {std::move(colors), role};
    role = AlphaRole::kShape;
  }
  for (std::uint8_t& value : alpha.values) value = value > threshold ? 255 : 0;
  return {std::move(alpha), role};
}

}  // namespace fcnseg
