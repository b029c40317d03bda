#include "predict/view_mean.h"

#include <algorithm>

#include "base/machine.h"
#include "kernels/pixelwise.h"

namespace fcnseg {

void ViewMean::Reset(Size image, const std::vector<Size>& views) {
  Index all = 0;
  Index largest = 0;
  for (const Size view : views) {
    all += view.area();
    largest = std::max(largest, view.area());
  }
  const Index floats = std::min(all, image.area() + largest) * classes_;
  RequireMemoryFor(floats, image);
  memory_.Reserve(floats);
  image_ = image;
  weight_ = 1 / static_cast<float>(views.size());
  running_ = image.area() + largest < all;
  used_ = running_ ? image.area() * classes_ : 0;
  std::fill_n(memory_.data(), used_, 0.0F);
  held_.clear();
}

void ViewMean::Add(Size size, const std::function<void(FeatureView)>& compute) {
  const FeatureView logits{memory_.data() + used_, size, classes_};
  compute(logits);
  held_.push_back({logits, {}, kernels::Sampling::Bilinear(size, image_)});
  if (!running_) {
    held_.back().winners.Reshape(size, 1);
    kernels::Argmax(logits, held_.back().winners.view(), parallel_);
    used_ += size.area() * classes_;
    return;
  }
  parallel_(image_.height, [&](Index y, int /*worker*/) {
    const Size row{image_.width, 1};
    AddHeldViews({0, static_cast<int>(y), row}, {running_mean().At(0, y), row, classes_});
  });
  held_.clear();
}

void ViewMean::Fill(Rect rect, FeatureView probabilities) const {
  if (running_) return Paste<float>(running_mean(), probabilities, -rect.left, -rect.top);
  if (held_.size() == 1) return held_[0].Fill(rect, probabilities);
  std::fill_n(probabilities.data, rect.size.area() * classes_, 0.0F);
  AddHeldViews(rect, probabilities);
}

Label ViewMean::SureWinner(Rect rect) const {
  if (running_) return kIgnoreLabel;
  const auto winner_of = [rect](const HeldView& view) {
    return SharedLabel(view.winners, view.sampling, rect);
  };
  const Label first = winner_of(held_[0]);
  const auto agrees = [&](const HeldView& view) { return winner_of(view) == first; };
  return std::all_of(held_.begin() + 1, held_.end(), agrees) ? first : kIgnoreLabel;
}

void ViewMean::HeldView::Fill(Rect rect, FeatureView probabilities) const {
  SerialFor serial;
  kernels::Resample(logits, sampling.Cropped(rect.size, rect.left, rect.top), probabilities,
                    serial);
  kernels::Softmax(probabilities, serial);
}

void ViewMean::AddHeldViews(Rect rect, FeatureView sums) const {
  thread_local FeatureMap probabilities;
  probabilities.Reshape(rect.size, classes_);
  const float weight = weight_;
  for (const HeldView& view : held_) {
    view.Fill(rect, probabilities.view());
    for (float* sum = sums.data; const float value : probabilities.values) *sum++ += weight * value;
  }
}

}  // namespace fcnseg
