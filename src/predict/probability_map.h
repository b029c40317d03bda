#pragma once

#include "base/parallel_for.h"
#include "base/rect.h"
#include "kernels/sampling.h"

namespace fcnseg {

// The class probabilities of an image's pixels, which are worked out only where they are read. Any
// threads may read at once.
class ProbabilityMap {
 public:
  virtual ~ProbabilityMap() = default;

  [[nodiscard]] virtual int classes() const = 0;
  // Fills a dense view of the size of `rect`, on this thread.
  virtual void Fill(Rect rect, FeatureView probabilities) const = 0;
  // The best class of every pixel in `rect` if that is cheap to tell, or else kIgnoreLabel.
  [[nodiscard]] virtual Label SureWinner(Rect rect) const = 0;

  // Both reshape their result. The second costs little more than the length of the borders.
  void Read(Rect rect, FeatureMap& probabilities, ParallelFor& parallel) const;
  void ReadLabels(Rect rect, LabelMap& labels, ParallelFor& parallel) const;
};

// The label of all the pixels that `rect` of the resampled map is mixed from, or else kIgnoreLabel.
[[nodiscard]] Label SharedLabel(const LabelMap& labels, const kernels::Sampling& sampling,
                                Rect rect);

}  // namespace fcnseg
