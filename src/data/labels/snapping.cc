#include "data/labels/snapping.h"

#include <algorithm>
#include <vector>

#include "data/labels/colours.h"

namespace fcnseg {
namespace {

// How far from an edge its two areas are looked for.
constexpr int kRadius = 4;

int SquaredDistance(Rgb a, Rgb b) {
  const auto square = [](int d) { return d * d; };
  return square(a.red - b.red) + square(a.green - b.green) + square(a.blue - b.blue);
}

// Works on the places of colours in the table.
class Snapper {
 public:
  Snapper(const Mask& mask, std::vector<Rgb> colours)
      : mask_(mask), colours_(std::move(colours)), nearest_(mask.size()), sure_(mask.size()) {
    all_.resize(colours_.size());
    for (std::size_t i = 0; i < all_.size(); ++i) all_[i] = static_cast<std::uint16_t>(i);
    mask_.ForEachRun([&](int x, int y, int length, std::uint32_t code) {
      const Rgb colour = mask_.Colour(code);
      const std::uint16_t place = Nearest(colour, all_);
      std::fill_n(nearest_.At(x, y), length, place);
      const bool close = Distance(colour, colours_[place]) <= (mask_.lossy ? kLossyNoise : 0);
      std::fill_n(sure_.At(x, y), length, close ? 1 : 0);
    });
    // One pixel of an edge may hit a third colour by chance, but an area does not.
    if (mask_.lossy || std::ranges::min(sure_.values) == 0) DoubtEdges();
  }

  Raster<std::uint16_t> Snap() {
    Raster<std::uint16_t> snapped = nearest_;
    for (int y = 0; y < snapped.size.height; ++y) {
      for (int x = 0; x < snapped.size.width; ++x) {
        if (*sure_.At(x, y) == 0) *snapped.At(x, y) = Resolve(x, y);
      }
    }
    return snapped;
  }

 private:
  [[nodiscard]] std::uint16_t Nearest(Rgb colour, const std::vector<std::uint16_t>& places) const {
    return std::ranges::min(places, {},
                            [&](auto i) { return SquaredDistance(colour, colours_[i]); });
  }

  void DoubtEdges() {
    const auto [width, height] = nearest_.size;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        const auto differs = [&](int u, int v) { return *nearest_.At(u, v) != *nearest_.At(x, y); };
        if (x + 1 < width && differs(x + 1, y)) *sure_.At(x, y) = *sure_.At(x + 1, y) = 0;
        if (y + 1 < height && differs(x, y + 1)) *sure_.At(x, y) = *sure_.At(x, y + 1) = 0;
      }
    }
  }

  std::uint16_t Resolve(int x, int y) {
    const auto [width, height] = nearest_.size;
    around_.clear();
    for (int v = std::max(y - kRadius, 0); v <= std::min(y + kRadius, height - 1); ++v) {
      for (int u = std::max(x - kRadius, 0); u <= std::min(x + kRadius, width - 1); ++u) {
        const std::uint16_t place = *nearest_.At(u, v);
        if (*sure_.At(u, v) != 0 && !std::ranges::contains(around_, place)) {
          around_.push_back(place);
        }
      }
    }
    const std::uint16_t own = *nearest_.At(x, y);
    if (around_.empty() || std::ranges::contains(around_, own)) return own;

    // A thin line has no sure pixels, but no blend of its surroundings explains it either.
    const Rgb colour = mask_.Colour(mask_.Code(x, y));
    int as_blend = 255;
    for (const auto a : around_) {
      for (const auto b : around_) {
        as_blend =
            std::min(as_blend, Distance(colour, NearestBlend(colour, colours_[a], colours_[b])));
      }
    }
    const int noise = mask_.lossy ? kLossyNoise : kLosslessNoise;
    return Distance(colour, colours_[own]) + noise < as_blend ? own : Nearest(colour, around_);
  }

  const Mask& mask_;
  std::vector<Rgb> colours_;
  Raster<std::uint16_t> nearest_;
  Image sure_;
  std::vector<std::uint16_t> all_;
  std::vector<std::uint16_t> around_;
};

}  // namespace

LabelMap SnapToColours(const Mask& mask, const std::map<MaskValue, Label>& lookup) {
  std::vector<Rgb> colours;
  std::vector<Label> labels;
  for (const auto& [value, label] : lookup) {
    if (!value.is_colour() && value > kWhite) continue;
    colours.push_back(value.colour());
    labels.push_back(label);
  }
  if (colours.empty()) return LabelMap(mask.size(), 1, kIgnoreLabel);
  LabelMap snapped = Snapper(mask, std::move(colours)).Snap();
  for (Label& place : snapped.values) place = labels[place];
  return snapped;
}

}  // namespace fcnseg
