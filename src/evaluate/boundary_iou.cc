#include "evaluate/boundary_iou.h"

#include <algorithm>
#include <cmath>

namespace fcnseg {
namespace {

// Ignores each pixel whose whole square of that reach lies in the image and has its label.
LabelMap KeepBorders(const LabelMap& labels, int reach) {
  const auto [width, height] = labels.size;
  LabelMap borders = labels;
  // By column, how many rows up to this one have its label for `reach` pixels to either side.
  std::vector<int> heights(width);
  for (int y = 0; y < height; ++y) {
    const Label* row = labels.At(0, y);
    const Label* above = labels.At(0, std::max(y - 1, 0));
    for (int begin = 0, end = 0; begin < width; begin = end) {
      while (end < width && row[end] == row[begin]) ++end;
      for (int x = begin; x < end; ++x) {
        const bool wide = x - reach >= begin && x + reach < end;
        heights[x] = wide ? (above[x] == row[x] ? heights[x] : 0) + 1 : 0;
      }
    }
    if (y < reach) continue;
    Label* middle = borders.At(0, y - reach);
    for (int x = 0; x < width; ++x) middle[x] = heights[x] > 2 * reach ? kIgnoreLabel : middle[x];
  }
  return borders;
}

}  // namespace

void BoundaryIou::Add(const LabelMap& truth, const LabelMap& predicted) {
  constexpr double kShareOfDiagonal = 0.02;
  const double diagonal = std::hypot(truth.size.width, truth.size.height);
  const int reach = std::max(static_cast<int>(std::lround(kShareOfDiagonal * diagonal)), 1);
  LabelMap guess(truth.size);
  std::ranges::transform(truth.values, predicted.values, guess.values.begin(),
                         [](Label t, Label p) { return t == kIgnoreLabel ? t : p; });
  guess = KeepBorders(guess, reach);
  const LabelMap borders = KeepBorders(truth, reach);
  for (Index begin = 0, end = 0; begin < truth.size.area(); begin = end) {
    const Label t = borders.values[begin];
    const Label p = guess.values[begin];
    while (end < truth.size.area() && borders.values[end] == t && guess.values[end] == p) ++end;
    if (t != kIgnoreLabel) either_[t] += end - begin;
    if (p != kIgnoreLabel) (p == t ? shared_ : either_)[p] += end - begin;
  }
}

BoundaryScores BoundaryIou::Score() const {
  BoundaryScores scores{.classes = std::vector<std::optional<double>>(either_.size())};
  double sum = 0;
  double count = 0;
  for (std::size_t c = 0; c < either_.size(); ++c) {
    if (either_[c] == 0) continue;
    sum += scores.classes[c].emplace(static_cast<double>(shared_[c]) /
                                     static_cast<double>(either_[c]));
    scores.mean = sum / ++count;
  }
  return scores;
}

}  // namespace fcnseg
