#include "kernels/pixelwise.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/for_each_row.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pixelwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

void CombineRow(const Combination& call, int y) {
  for (int x = 0; x < call.output.size.width; ++x) {
    for (int c = 0; c < call.output.channels; c += kLanes) {
      const int count = call.output.channels - c;
      Vector value = Load(call.input.At(x, y) + c, count);
      if (call.scale != nullptr) {
        value = hn::MulAdd(value, Load(call.scale + c, count), Load(call.shift + c, count));
      }
      if (call.addend.data != nullptr)
        value = hn::Add(value, Load(call.addend.At(x, y) + c, count));
      Store(call.relu ? Relu(value) : value, call.output.At(x, y) + c, count);
    }
  }
}

void ResponseNormRow(ConstFeatureView input, ResponseNorm norm, FeatureView output, int y) {
  // Squares, between margins of zeros.
  thread_local std::vector<float> squares;
  squares.assign(input.channels + norm.size + kLanes, 0);
  for (int x = 0; x < input.size.width; ++x) {
    const float* pixel = input.At(x, y);
    for (int c = 0; c < input.channels; ++c) squares[c + norm.size / 2] = pixel[c] * pixel[c];
    for (int c = 0; c < input.channels; c += kLanes) {
      const int count = input.channels - c;
      Vector sum = hn::Zero(kFloats);
      for (int i = 0; i < norm.size; ++i) sum = hn::Add(sum, Load(&squares[c + i]));
      const Vector base = hn::MulAdd(sum, Splat(norm.gain), Splat(1));
      const Vector factor = hn::Exp(kFloats, hn::Mul(hn::Log(kFloats, base), Splat(-norm.power)));
      Store(hn::Mul(Load(pixel + c, count), factor), output.At(x, y) + c, count);
    }
  }
}

HWY_INLINE Vector Lerp(Vector low, Vector high, float share) {
  return hn::MulAdd(Splat(share), hn::Sub(high, low), low);
}

// Mixes the two rows once, for all the output pixels that lie between the same columns.
void ResampleRow(ConstFeatureView input, const Sampling& sampling, FeatureView output, int y) {
  const Tap row = sampling.rows[y];
  const int width = output.size.width;
  const int channels = output.channels;
  const Tap* const columns = sampling.columns.data();
  // Masked stores are slow, so in a dense row a pixel's last vector spills into the next pixels.
  const int spilling = output.stride == channels ? width - CeilDiv(kLanes, channels) : 0;
  for (int begin = 0, end = 0; begin < width; begin = end) {
    const Tap first = columns[begin];
    while (end < width && columns[end].low == first.low && columns[end].high == first.high) ++end;
    // Backwards, so that the other vectors overwrite what the last one spills.
    for (int c = (channels - 1) / kLanes * kLanes; c >= 0; c -= kLanes) {
      const auto down = [&](int u) FCNSEG_INLINE {
        return Lerp(Load(input.At(u, row.low) + c, channels - c),
                    Load(input.At(u, row.high) + c, channels - c), row.share);
      };
      const Vector low = down(first.low);
      const Vector high = down(first.high);
      for (int x = begin; x < end; ++x) {
        Store(hn::Mul(Lerp(low, high, columns[x].share), Splat(row.gain * columns[x].gain)),
              output.At(x, y) + c, x < spilling ? kLanes : channels - c);
      }
    }
  }
}

// Lanes past the last class lose to every score.
HWY_INLINE Vector LoadScores(const float* scores, int count) {
  return hn::LoadNOr(Splat(-HUGE_VALF), kFloats, scores, std::min(count, kLanes));
}

// In every lane.
HWY_INLINE Vector BestScore(const float* scores, int classes) {
  Vector most = LoadScores(scores, classes);
  for (int c = kLanes; c < classes; c += kLanes) {
    most = hn::Max(most, LoadScores(scores + c, classes - c));
  }
  return hn::MaxOfLanes(kFloats, most);
}

void ArgmaxRow(ConstFeatureView scores, View<Label> labels, int y) {
  // A few comparisons cost less than reducing a vector.
  if (constexpr int kFewClasses = 4; scores.channels <= kFewClasses) {
    for (int x = 0; x < scores.size.width; ++x) {
      const float* pixel = scores.At(x, y);
      *labels.At(x, y) =
          static_cast<Label>(std::max_element(pixel, pixel + scores.channels) - pixel);
    }
    return;
  }
  for (int x = 0; x < scores.size.width; ++x) {
    const float* pixel = scores.At(x, y);
    const Vector most = BestScore(pixel, scores.channels);
    Index best = 0;
    for (int c = (scores.channels - 1) / kLanes * kLanes; c >= 0; c -= kLanes) {
      const Index lane =
          hn::FindFirstTrue(kFloats, hn::Eq(LoadScores(pixel + c, scores.channels - c), most));
      best = lane >= 0 ? c + lane : best;
    }
    // Among NaNs, a lane past the last class can be the greatest.
    *labels.At(x, y) = static_cast<Label>(best < scores.channels ? best : 0);
  }
}

// The costly steps run along the whole row, and so fill their vectors however few the classes are.
void SoftmaxRow(FeatureView scores, int y) {
  const int classes = scores.channels;
  const int floats = scores.size.width * classes;
  float* const row = scores.At(0, y);
  thread_local std::vector<float> memory;
  memory.resize(floats + kLanes);
  float* const spread = memory.data();  // A number of each pixel, once for each of its classes.
  const auto spread_each = [&](const auto& number_of) FCNSEG_INLINE {
    for (int at = 0; at < floats; at += classes) {
      const Vector number = number_of(row + at);
      for (int c = 0; c < classes; c += kLanes) Store(number, spread + at + c);
    }
  };
  spread_each([&](const float* pixel) FCNSEG_INLINE { return BestScore(pixel, classes); });
  ForEachVector(floats, [&](int at, int count) FCNSEG_INLINE {
    // Lower still, the results would be denormal, and slow.
    const Vector lag = hn::Max(Splat(-60), hn::Sub(Load(row + at, count), Load(spread + at)));
    Store(hn::Exp(kFloats, lag), row + at, count);
  });
  spread_each([&](const float* pixel) FCNSEG_INLINE {
    Vector total = Load(pixel, classes);
    for (int c = kLanes; c < classes; c += kLanes) {
      total = hn::Add(total, Load(pixel + c, classes - c));
    }
    return hn::SumOfLanes(kFloats, total);
  });
  ForEachVector(floats, [&](int at, int count) FCNSEG_INLINE {
    Store(hn::Div(Load(row + at, count), Load(spread + at)), row + at, count);
  });
}

void LogarithmRow(FeatureView values, float least, Index used, int y) {
  constexpr float kLosing = -1e4F;
  float* const row = values.At(0, y);
  ForEachVector(values.size.width * values.channels, [&](int at, int count) FCNSEG_INLINE {
    Store(hn::Log(kFloats, hn::Max(Load(row + at, count), Splat(least))), row + at, count);
  });
  for (int x = 0; x < values.size.width; ++x) {
    std::fill(values.At(x, y) + used, values.At(x + 1, y), kLosing);
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {
namespace {

HWY_EXPORT(CombineRow);
HWY_EXPORT(ResponseNormRow);
HWY_EXPORT(ResampleRow);
HWY_EXPORT(ArgmaxRow);
HWY_EXPORT(SoftmaxRow);
HWY_EXPORT(LogarithmRow);

}  // namespace

void Combine(const Combination& combination, ParallelFor& parallel) {
  ForEachRow(combination.output, parallel, HWY_DYNAMIC_POINTER(CombineRow), combination);
}

void NormaliseResponses(ConstFeatureView input, const ResponseNorm& norm, FeatureView output,
                        ParallelFor& parallel) {
  ForEachRow(output, parallel, HWY_DYNAMIC_POINTER(ResponseNormRow), input, norm, output);
}

void Resample(ConstFeatureView input, const Sampling& sampling, FeatureView output,
              ParallelFor& parallel) {
  ForEachRow(output, parallel, HWY_DYNAMIC_POINTER(ResampleRow), input, sampling, output);
}

void Argmax(ConstFeatureView scores, View<Label> labels, ParallelFor& parallel) {
  ForEachRow(scores, parallel, HWY_DYNAMIC_POINTER(ArgmaxRow), scores, labels);
}

void Softmax(FeatureView scores, ParallelFor& parallel) {
  ForEachRow(scores, parallel, HWY_DYNAMIC_POINTER(SoftmaxRow), scores);
}

void Logarithms(FeatureView values, float least, Index used, ParallelFor& parallel) {
  ForEachRow(values, parallel, HWY_DYNAMIC_POINTER(LogarithmRow), values, least, used);
}

}  // namespace fcnseg::kernels
#endif
