#pragma once

#include <vector>

#include "graph/executor.h"

// The sliding window of PaddleSeg and mmsegmentation.
namespace fcnseg {

// Two thirds, as in their configurations.
[[nodiscard]] Size UsualStride(Size window);

// Along one axis. The last window shifts inward, and nothing is padded.
[[nodiscard]] std::vector<int> WindowStarts(int length, int window, int stride);

// The mean of the logits of the windows that cover each pixel. `logits` has the input's size.
void SlideWindows(Executor& executor, const FeatureMap& input, Size window, Size stride,
                  FeatureView logits);

}  // namespace fcnseg
