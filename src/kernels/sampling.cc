#include "kernels/sampling.h"

#include <algorithm>
#include <cmath>

namespace fcnseg::kernels {
namespace {

// position(x, in, out) is where output pixel x lies in the input.
template <typename Position>
Sampling Sample(Size from, Size to, const Position& position) {
  const auto axis = [&](int in, int out) {
    std::vector<Tap> taps(out);
    for (int x = 0; x < out; ++x) {
      const float at = std::max(position(static_cast<float>(x), in, out), 0.0F);
      const int low = std::min(static_cast<int>(at), in - 1);
      const int high = std::min(low + 1, in - 1);
      const float share = high == low ? 0 : at - static_cast<float>(low);
      taps[x] = {low, share == 0 ? low : high, share};
    }
    return taps;
  };
  return {axis(from.width, to.width), axis(from.height, to.height)};
}

float Ratio(int in, int out, int factor) {
  return factor > 0 ? 1 / static_cast<float>(factor)
                    : static_cast<float>(in) / static_cast<float>(out);
}

}  // namespace

Sampling Sampling::Bilinear(Size from, Size to, int factor) {
  return Sample(from, to, [factor](float x, int in, int out) {
    return Ratio(in, out, factor) * (x + 0.5F) - 0.5F;
  });
}

Sampling Sampling::Nearest(Size from, Size to, int factor) {
  return Sample(from, to, [factor](float x, int in, int out) {
    return std::floor(x * Ratio(in, out, factor));
  });
}

Sampling Sampling::BilinearCorners(Size from, Size to) {
  return Sample(from, to, [](float x, int in, int out) {
    return out == 1 ? 0.0F : x * Ratio(in - 1, out - 1, 0);
  });
}

Sampling Sampling::Transposed(Size from, int kernel, int stride) {
  const auto axis = [&](int in) {
    std::vector<Tap> taps((in - 1) * stride + kernel);
    for (int x = 0; x < std::ssize(taps); ++x) {
      const double at = (x - (kernel - 1) / 2.0) / stride;
      const double inside = std::clamp(at, 0.0, in - 1.0);
      const auto low = static_cast<int>(inside);
      taps[x] = {low, inside == low ? low : low + 1, static_cast<float>(inside - low),
                 static_cast<float>(1 - std::abs(at - inside))};
    }
    return taps;
  };
  return {axis(from.width), axis(from.height)};
}

Sampling Sampling::Identity(Size size) { return Transposed(size, 1, 1); }

Sampling Sampling::Cropped(Size size, int left, int top) const {
  const auto axis = [](const std::vector<Tap>& taps, int first, int count) {
    std::vector<Tap> kept(count);
    for (int x = 0; x < count; ++x)
      kept[x] = taps[std::min<std::size_t>(first + x, taps.size() - 1)];
    return kept;
  };
  return {axis(columns, left, size.width), axis(rows, top, size.height)};
}

}  // namespace fcnseg::kernels
