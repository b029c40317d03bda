#pragma once

#include <deque>
#include <functional>

#include "base/rect.h"

namespace fcnseg {

// The results for some whole rows of an image.
struct Strip {
  int top = 0;
  LabelMap labels;
  FeatureMap confidence;  // The best class's probability, if it is wanted.

  [[nodiscard]] Rect rect() const { return {0, top, labels.size}; }
};

// Gathers blocks, which come tile by tile, into strips of one height, and hands those on in order.
class StripCutter {
 public:
  StripCutter(Size image, int rows, std::function<void(Strip)> receive)
      : image_(image), rows_(rows), receive_(std::move(receive)) {}

  // `confidence` is empty in all calls or in none.
  void Add(Rect rect, const LabelMap& labels, const FeatureMap& confidence);

 private:
  Size image_;
  int rows_;
  std::function<void(Strip)> receive_;
  std::deque<Strip> open_;
  int opened_rows_ = 0;
};

}  // namespace fcnseg
