#include "predict/probability_map.h"

#include <algorithm>
#include <vector>

#include "kernels/pixelwise.h"

namespace fcnseg {

void ProbabilityMap::Read(Rect rect, FeatureMap& probabilities, ParallelFor& parallel) const {
  constexpr Index kFloatsPerPiece = 32'768;
  probabilities.Reshape(rect.size, classes());
  const auto [width, height] = rect.size;
  const auto rows = static_cast<int>(CeilDiv(kFloatsPerPiece, Index{width} * classes()));
  parallel(CeilDiv(height, rows), [&](Index piece, int /*worker*/) {
    const int top = static_cast<int>(piece) * rows;
    const Size size{width, std::min(rows, height - top)};
    Fill({rect.left, rect.top + top, size}, {probabilities.At(0, top), size, classes()});
  });
}

void ProbabilityMap::ReadLabels(Rect rect, LabelMap& labels, ParallelFor& parallel) const {
  constexpr Size kBlock{32, 8};
  labels.Reshape(rect.size, 1);
  parallel(CeilDiv(rect.size.height, kBlock.height), [&](Index row, int /*worker*/) {
    SerialFor serial;
    FeatureMap probabilities;
    LabelMap best;
    const int top = rect.top + static_cast<int>(row) * kBlock.height;
    for (int left = rect.left; left < rect.right(); left += kBlock.width) {
      const Rect block = Intersection({left, top, kBlock}, rect);
      best.Reshape(block.size, 1);
      if (const Label winner = SureWinner(block); winner != kIgnoreLabel) {
        std::ranges::fill(best.values, winner);
      } else {
        Read(block, probabilities, serial);
        kernels::Argmax(probabilities.view(), best.view(), serial);
      }
      Paste<Label>(best.view(), labels.view(), left - rect.left, top - rect.top);
    }
  });
}

Label SharedLabel(const LabelMap& labels, const kernels::Sampling& sampling, Rect rect) {
  const int left = sampling.columns[rect.left].low;
  const int right = sampling.columns[rect.right() - 1].high + 1;
  const int top = sampling.rows[rect.top].low;
  const Label label = *labels.At(left, top);
  for (int y = top; y <= sampling.rows[rect.bottom() - 1].high; ++y) {
    if (std::count(labels.At(left, y), labels.At(right, y), label) < right - left) {
      return kIgnoreLabel;
    }
  }
  return label;
}

}  // namespace fcnseg
