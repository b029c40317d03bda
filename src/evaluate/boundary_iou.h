#pragma once

#include <cstdint>
#include <vector>

#include "base/raster.h"
#include "fcnseg/evaluate.h"

namespace fcnseg {

// The boundary IoU of Cheng et al. (CVPR 2021) for each class, summed over images. The image's edge
// is a border too. Ignored pixels are cut from both masks first.
class BoundaryIou {
 public:
  explicit BoundaryIou(int classes) : shared_(classes), either_(classes) {}

  // Both have one size, and hold classes or kIgnoreLabel.
  void Add(const LabelMap& truth, const LabelMap& predicted);

  [[nodiscard]] BoundaryScores Score() const;

 private:
  std::vector<std::int64_t> shared_;
  std::vector<std::int64_t> either_;
};

}  // namespace fcnseg
