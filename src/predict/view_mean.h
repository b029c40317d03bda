#pragma once

#include <functional>
#include <vector>

#include "base/float_buffer.h"
#include "predict/probability_map.h"

namespace fcnseg {

// The mean of several views' softmax outputs, once their logits are resized to an image's size. It
// holds either the logits or their running mean, whichever is smaller, and so one view costs no map
// of the image's size.
class ViewMean final : public ProbabilityMap {
 public:
  ViewMean(int classes, ParallelFor& parallel) : classes_(classes), parallel_(parallel) {}

  // Starts afresh, for views whose logits have these sizes. Throws Error if they cannot be held.
  void Reset(Size image, const std::vector<Size>& views);
  // `compute` fills in the next view's logits.
  void Add(Size size, const std::function<void(FeatureView)>& compute);

  // Once all views are added.
  [[nodiscard]] int classes() const override { return classes_; }
  void Fill(Rect rect, FeatureView probabilities) const override;
  [[nodiscard]] Label SureWinner(Rect rect) const override;

 private:
  struct HeldView {
    ConstFeatureView logits;
    LabelMap winners;
    kernels::Sampling sampling;

    void Fill(Rect rect, FeatureView probabilities) const;
  };
  void AddHeldViews(Rect rect, FeatureView sums) const;
  [[nodiscard]] FeatureView running_mean() const { return {memory_.data(), image_, classes_}; }

  int classes_;
  ParallelFor& parallel_;
  Size image_;
  float weight_ = 1;
  bool running_ = false;
  FloatBuffer memory_;  // The running mean, if any, and then the held logits.
  Index used_ = 0;
  std::vector<HeldView> held_;
};

}  // namespace fcnseg
