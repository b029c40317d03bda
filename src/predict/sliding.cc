#include "predict/sliding.h"

#include <algorithm>

#include "base/rect.h"

namespace fcnseg {
namespace {

// One over the number of windows that cover each pixel of an axis.
std::vector<float> Shares(const std::vector<int>& starts, int window) {
  std::vector<float> shares(starts.back() + window);
  for (const int start : starts) {
    for (int i = start; i < start + window; ++i) ++shares[i];
  }
  for (float& share : shares) share = 1 / share;
  return shares;
}

}  // namespace

Size UsualStride(Size window) {
  return {std::max(2 * window.width / 3, 1), std::max(2 * window.height / 3, 1)};
}

std::vector<int> WindowStarts(int length, int window, int stride) {
  std::vector<int> starts;
  for (int start = 0; start + window < length; start += stride) starts.push_back(start);
  starts.push_back(std::max(length - window, 0));
  return starts;
}

void SlideWindows(Executor& executor, const FeatureMap& input, Size window, Size stride,
                  FeatureView logits) {
  window = Intersection({.size = window}, {.size = input.size}).size;
  const std::vector<int> lefts = WindowStarts(input.size.width, window.width, stride.width);
  const std::vector<int> tops = WindowStarts(input.size.height, window.height, stride.height);
  const std::vector<float> across = Shares(lefts, window.width);
  const std::vector<float> down = Shares(tops, window.height);
  std::fill_n(logits.data, logits.size.area() * logits.channels, 0.0F);
  FeatureMap part(window, logits.channels);
  for (const int top : tops) {
    for (const int left : lefts) {
      executor.Logits(Cut(input, {left, top, window}).view(), part.view());
      const float* value = part.values.data();
      for (int y = top; y < top + window.height; ++y) {
        for (int x = left; x < left + window.width; ++x) {
          const float share = across[x] * down[y];
          for (int c = 0; c < logits.channels; ++c) logits.At(x, y)[c] += share * *value++;
        }
      }
    }
  }
}

}  // namespace fcnseg
