#include "predict/strips.h"

#include <utility>

namespace fcnseg {

void StripCutter::Add(Rect rect, const LabelMap& labels, const FeatureMap& confidence) {
  while (opened_rows_ < rect.bottom()) {
    const Size size{image_.width, std::min(rows_, image_.height - opened_rows_)};
    open_.push_back(
        {opened_rows_, LabelMap(size), FeatureMap(confidence.values.empty() ? Size{} : size)});
    opened_rows_ += size.height;
  }
  for (Strip& strip : open_) {
    Paste(labels.view(), strip.labels.view(), rect.left, rect.top - strip.top);
    Paste(confidence.view(), strip.confidence.view(), rect.left, rect.top - strip.top);
  }
  while (rect.right() == image_.width && !open_.empty() &&
         open_.front().rect().bottom() <= rect.bottom()) {
    receive_(std::move(open_.front()));
    open_.pop_front();
  }
}

}  // namespace fcnseg
