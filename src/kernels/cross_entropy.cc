#include "kernels/cross_entropy.h"

#include <algorithm>
#include <vector>

#include "kernels/batch.h"
#include "kernels/resample_gradient.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cross_entropy.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// Smaller probabilities count as this one's. They would end as denormal gradients, which are slow.
constexpr float kLeastExponent = -30;

HWY_INLINE Vector Exponential(Vector exponent) {
  return hn::Exp(kFloats, hn::Max(Splat(kLeastExponent), exponent));
}

// A row of full-size scores, resampled downwards but not yet across. Classes are padded to whole
// vectors with scores that lose to any.
class ScoreRow {
 public:
  ScoreRow(const ScoredBatch& batch, Index image, int y)
      : classes_(batch.scores.channels), padded_(RoundUp(classes_, kLanes)) {
    const ConstFeatureView scores = NthImage(batch.scores, image);
    thread_local FloatBuffer memory;
    memory.Reserve(Index{scores.size.width + 2} * padded_);
    columns_ = {memory.data() + Index{2} * padded_, padded_};
    const Tap tap = batch.sampling.rows[y];
    for (int u = 0; u < scores.size.width; ++u) {
      ForEachVector(classes_, [&](int c, int count) FCNSEG_INLINE {
        const auto at = [&](int v) FCNSEG_INLINE {
          return hn::LoadNOr(Splat(-1e30F), kFloats, scores.At(u, v) + c, count);
        };
        Store(Mix(at(tap.low), at(tap.high), tap), columns_[u] + c);
      });
    }
  }

  [[nodiscard]] int padded() const { return padded_; }
  // Two free rows of classes.
  [[nodiscard]] float* Spare(int number) const { return columns_[-1 - number]; }

  [[nodiscard]] HWY_INLINE Vector At(Tap tap, int c) const {
    return Mix(Load(columns_[tap.low] + c), Load(columns_[tap.high] + c), tap);
  }
  [[nodiscard]] float Of(Tap tap, Label label) const {
    const float low = columns_[tap.low][label];
    return tap.gain * (low + tap.share * (columns_[tap.high][label] - low));
  }

 private:
  static HWY_INLINE Vector Mix(Vector low, Vector high, Tap tap) {
    return hn::Mul(hn::MulAdd(Splat(tap.share), hn::Sub(high, low), low), Splat(tap.gain));
  }

  int classes_;
  int padded_;
  Rows<float> columns_;
};

// Calls body(classes) with the padded classes: a constant if they fill one vector.
HWY_INLINE void WithClasses(int padded, const auto& body) {
  padded == kLanes ? body(std::integral_constant<int, kLanes>()) : body(padded);
}

void LossRow(const ScoredBatch& batch, Index number, float* losses, float* log_divisors,
             float* class_sums) {
  const auto [image, y] = std::div(number, std::ssize(batch.sampling.rows));
  const ScoreRow row(batch, image, static_cast<int>(y));
  const auto width = static_cast<int>(batch.sampling.columns.size());
  const Label* labels = batch.labels + number * width;
  thread_local std::vector<float> kept_divisors;
  kept_divisors.assign(width, 1);
  float* const divisors = kept_divisors.data();
  const Tap* const taps = batch.sampling.columns.data();
  float* const powers = row.Spare(0);
  float* const sums = row.Spare(1);
  std::fill_n(sums, row.padded(), 0.0F);
  WithClasses(row.padded(), [&](auto classes) FCNSEG_INLINE {
    for (int x = 0; x < width; ++x) {
      losses[x] = log_divisors[x] = 0;
      if (labels[x] == kIgnoreLabel) continue;
      const Tap tap = taps[x];
      Vector most = row.At(tap, 0);
      for (int c = kLanes; c < classes; c += kLanes) most = hn::Max(most, row.At(tap, c));
      most = hn::MaxOfLanes(kFloats, most);
      Vector total = hn::Zero(kFloats);
      for (int c = 0; c < classes; c += kLanes) {
        const Vector power = Exponential(hn::Sub(row.At(tap, c), most));
        Store(power, powers + c);
        total = hn::Add(total, power);
      }
      const float divisor = divisors[x] = hn::ReduceSum(kFloats, total);
      log_divisors[x] = hn::GetLane(most);
      losses[x] = hn::GetLane(most) - row.Of(tap, labels[x]);
      for (int c = 0; c < classes && class_sums != nullptr; c += kLanes) {
        Store(hn::MulAdd(Load(powers + c), Splat(1 / divisor), Load(sums + c)), sums + c);
      }
    }
  });
  ForEachVector(width, [&](int x, int count) FCNSEG_INLINE {
    const Vector logarithm = hn::Log(kFloats, hn::LoadNOr(Splat(1), kFloats, divisors + x, count));
    for (float* to : {losses + x, log_divisors + x}) {
      Store(hn::Add(Load(to, count), logarithm), to, count);
    }
  });
  if (class_sums != nullptr) std::copy_n(sums, batch.scores.channels, class_sums);
}

void GradientRow(const ScoredBatch& batch, CrossEntropyGradients gradients, Index image, int y,
                 Rows<float> columns) {
  const ScoreRow row(batch, image, y);
  const Index width = std::ssize(batch.sampling.columns);
  const Index first = (image * std::ssize(batch.sampling.rows) + y) * width;
  const Tap* const taps = batch.sampling.columns.data();
  const Label* const labels = batch.labels + first;
  float* const chances = row.Spare(0);
  float* const of_sums = row.Spare(1);
  std::fill_n(of_sums, row.padded(), 0.0F);
  const bool summed = gradients.of_class_sums != nullptr;
  if (summed) std::copy_n(gradients.of_class_sums, batch.scores.channels, of_sums);
  WithClasses(row.padded(), [&](auto classes) FCNSEG_INLINE {
    for (Index x = 0; x < width; ++x) {
      if (labels[x] == kIgnoreLabel) continue;
      const Tap tap = taps[x];
      const Vector log_divisor = Splat(gradients.log_divisors[first + x]);
      Vector mean = hn::Zero(kFloats);  // Of the class sums' gradients, by probability.
      for (int c = 0; c < classes; c += kLanes) {
        const Vector chance = Exponential(hn::Sub(row.At(tap, c), log_divisor));
        Store(chance, chances + c);
        mean = hn::MulAdd(chance, Load(of_sums + c), mean);
      }
      const Vector of_loss = Splat(gradients.of_losses[first + x]);
      const Vector common = summed ? hn::Sub(of_loss, hn::SumOfLanes(kFloats, mean)) : of_loss;
      for (int c = 0; c < classes; c += kLanes) {
        const auto truth = hn::Eq(hn::Iota(kFloats, 0), Splat(static_cast<float>(labels[x] - c)));
        const Vector gradient = hn::MulSub(Load(chances + c), hn::Add(common, Load(of_sums + c)),
                                           hn::IfThenElseZero(truth, of_loss));
        const auto add = [&](float* to, float share) FCNSEG_INLINE {
          Store(hn::MulAdd(gradient, Splat(tap.gain * share), Load(to + c)), to + c);
        };
        add(columns[tap.low], 1 - tap.share);
        add(columns[tap.high], tap.share);
      }
    }
  });
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(LossRow);
HWY_EXPORT(GradientRow);

void CrossEntropy(const ScoredBatch& batch, float* losses, float* log_divisors, float* class_sums,
                  ParallelFor& parallel) {
  const Index rows = batch.images * std::ssize(batch.sampling.rows);
  const Index width = std::ssize(batch.sampling.columns);
  const int classes = batch.scores.channels;
  std::vector<float> by_row(class_sums != nullptr ? rows * classes : 0);
  parallel(rows, [&](Index row, int /*worker*/) {
    HWY_DYNAMIC_DISPATCH(LossRow)(batch, row, losses + row * width, log_divisors + row * width,
                                  by_row.empty() ? nullptr : &by_row[row * classes]);
  });
  for (int c = 0; c < classes && class_sums != nullptr; ++c) {
    double sum = 0;
    for (Index row = 0; row < rows; ++row) sum += by_row[row * classes + c];
    class_sums[c] = static_cast<float>(sum);
  }
}

void CrossEntropyGradient(const ScoredBatch& batch, const CrossEntropyGradients& gradients,
                          FeatureView of_scores, ParallelFor& parallel) {
  GatherRowGradients(batch.sampling, batch.images, of_scores, parallel,
                     [&](Index image, int y, Rows<float> columns) {
                       HWY_DYNAMIC_DISPATCH(GradientRow)(batch, gradients, image, y, columns);
                     });
}

}  // namespace fcnseg::kernels
#endif
