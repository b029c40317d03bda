#include "kernels/guided_filter.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "kernels/for_each_row.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/guided_filter.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// A vector holds neighbouring channels of one term.
constexpr hn::CappedTag<float, kGuidedChannelStep> kGroup;
constexpr int kGroupSize = static_cast<int>(hn::MaxLanes(kGroup));
using Group = hn::Vec<hn::CappedTag<float, kGuidedChannelStep>>;
constexpr int kOffset = kGuidedColours;  // The last term.
constexpr Index kPixelFloats = Index{kGuidedTerms} * kGroupSize;

struct Terms {
  HWY_INLINE static Terms Load(const float* from, Index step = kGroupSize) {
    return {{hn::LoadU(kGroup, from), hn::LoadU(kGroup, from + step),
             hn::LoadU(kGroup, from + 2 * step), hn::LoadU(kGroup, from + 3 * step)}};
  }
  // Each colour times the values, and then the values.
  HWY_INLINE static Terms Products(const float* colour, Group values) {
    const auto times = [&](int i)
                           FCNSEG_INLINE { return hn::Mul(hn::Set(kGroup, colour[i]), values); };
    return {{times(0), times(1), times(2), values}};
  }
  HWY_INLINE void Store(float* to, Index step = kGroupSize) const {
    Unrolled<kGuidedTerms>([&](auto t) FCNSEG_INLINE { hn::StoreU(of[t], kGroup, to + t * step); });
  }
  HWY_INLINE void Add(const Terms& other, float factor) {
    Unrolled<kGuidedTerms>([&](auto t) FCNSEG_INLINE {
      of[t] = hn::MulAdd(hn::Set(kGroup, factor), other.of[t], of[t]);
    });
  }

  Group of[kGuidedTerms];
};

// The sum of the first three groups, each times its factor.
HWY_INLINE Group Dot(const float* factors, const Terms& terms) {
  Group sum = hn::Mul(hn::Set(kGroup, factors[0]), terms.of[0]);
  sum = hn::MulAdd(hn::Set(kGroup, factors[1]), terms.of[1], sum);
  return hn::MulAdd(hn::Set(kGroup, factors[2]), terms.of[2], sum);
}

// Means over each pixel's square, as far as that lies in the map. Rows are made as they are needed,
// and so stay in the cache.
class BoxMeans {
 public:
  // It works in `memory`, and the first row that is asked for is `top`.
  BoxMeans(Size size, int top, std::vector<float>& memory)
      : size_(size), oldest_(std::max(top - kGuidedRadius, 0)), next_(oldest_) {
    memory.resize((Index{kSide + 1} * size.width + 2 * Index{kSide}) * kPixelFloats);
    rows_ = memory.data();
    float* const margin = rows_ + Index{kSide} * size.width * kPixelFloats;
    std::fill(margin, memory.data() + memory.size(), 0.0F);
    columns_ = margin + kSide * kPixelFloats;
  }

  // Calls use(x, mean) along row `y`. make(y, put) must call put(x, terms) along another.
  HWY_INLINE void Row(int y, const auto& make, const auto& use) {
    for (; oldest_ < y - kGuidedRadius; ++oldest_) {
      const float* row = Kept(oldest_);
      for (int x = 0; x < size_.width; ++x) AddToColumn(x, Terms::Load(row + x * kPixelFloats), -1);
    }
    for (; next_ <= std::min(y + kGuidedRadius, size_.height - 1); ++next_) {
      float* row = Kept(next_);
      make(next_, [&](int x, const Terms& terms) FCNSEG_INLINE {
        terms.Store(row + x * kPixelFloats);
        AddToColumn(x, terms, 1);
      });
    }
    Terms sum{};
    for (int x = -kGuidedRadius; x < size_.width; ++x) {
      Terms change = Terms::Load(columns_ + (x + kGuidedRadius) * kPixelFloats);
      change.Add(Terms::Load(columns_ + (x - kGuidedRadius - 1) * kPixelFloats), -1);
      sum.Add(change, 1);
      if (x < 0) continue;
      const int across =
          std::min(x + kGuidedRadius + 1, size_.width) - std::max(x - kGuidedRadius, 0);
      Terms mean{};
      mean.Add(sum, 1 / static_cast<float>(across * (next_ - oldest_)));
      use(x, mean);
    }
  }

 private:
  static constexpr int kSide = 2 * kGuidedRadius + 1;

  [[nodiscard]] float* Kept(int y) const {
    return rows_ + Index{y % kSide} * size_.width * kPixelFloats;
  }
  HWY_INLINE void AddToColumn(int x, const Terms& terms, float sign) const {
    Terms column = Terms::Load(columns_ + x * kPixelFloats);
    column.Add(terms, sign);
    column.Store(columns_ + x * kPixelFloats);
  }

  Size size_;
  int oldest_;  // The rows from this one up to `next_` are kept, and summed in `columns_`.
  int next_;
  float* rows_ = nullptr;
  float* columns_ = nullptr;  // Between margins of zeros.
};

// From the means of the colours' products with each other, and of the colours.
void DescribeSquare(const float* means, float flatness, float* square) {
  const float* mean = means + Index{kOffset} * kGroupSize;
  std::array<std::array<float, 3>, 3> covariance{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) covariance[i][j] = means[i * kGroupSize + j] - mean[i] * mean[j];
    covariance[i][i] = std::max(covariance[i][i], 0.0F) + flatness;
  }
  float* const inverse = std::copy_n(mean, 3, square);
  float determinant = 0;
  for (Index i = 0; i < 3; ++i) {
    const auto& a = covariance[(i + 1) % 3];
    const auto& b = covariance[(i + 2) % 3];
    inverse[3 * i] = a[1] * b[2] - a[2] * b[1];
    inverse[3 * i + 1] = a[2] * b[0] - a[0] * b[2];
    inverse[3 * i + 2] = a[0] * b[1] - a[1] * b[0];
    determinant += covariance[0][i] * inverse[3 * i];
  }
  const float gain = determinant > 0 ? 1 / determinant : 0;
  for (int i = 0; i < 9; ++i) inverse[i] *= gain;
}

void DescribeRows(const FeatureMap& colours, float flatness, int top, int bottom,
                  FeatureMap& squares) {
  std::vector<float> memory;
  BoxMeans means(colours.size, top, memory);
  const auto make = [&](int y, const auto& put) FCNSEG_INLINE {
    for (int x = 0; x < colours.size.width; ++x) {
      const float* colour = colours.At(x, y);
      put(x, Terms::Products(colour, hn::LoadN(kGroup, colour, kGuidedColours)));
    }
  };
  for (int y = top; y < bottom; ++y) {
    means.Row(y, make, [&](int x, const Terms& mean) FCNSEG_INLINE {
      std::array<float, kPixelFloats> floats{};
      mean.Store(floats.data());
      DescribeSquare(floats.data(), flatness, squares.At(x, y));
    });
  }
}

// Ridge regression, from the means of the products.
HWY_INLINE Terms FitSquare(const float* square, Terms means) {
  Unrolled<kGuidedColours>([&](auto i) FCNSEG_INLINE {
    means.of[i] = hn::NegMulAdd(hn::Set(kGroup, square[i]), means.of[kOffset], means.of[i]);
  });
  Terms fit{{Dot(square + 3, means), Dot(square + 6, means), Dot(square + 9, means)}};
  fit.of[kOffset] = hn::Sub(means.of[kOffset], Dot(square, fit));
  return fit;
}

void FitRows(ConstFeatureView colours, ConstFeatureView squares, ConstFeatureView values, int top,
             int bottom, FeatureView fits) {
  thread_local std::array<std::vector<float>, 2> memory;
  for (int c = 0; c < values.channels; c += kGroupSize) {
    BoxMeans of_products(values.size, std::max(top - kGuidedRadius, 0), memory[0]);
    BoxMeans of_fits(values.size, top, memory[1]);
    const auto make_products = [&](int y, const auto& put) FCNSEG_INLINE {
      for (int x = 0; x < values.size.width; ++x) {
        put(x, Terms::Products(colours.At(x, y), hn::LoadU(kGroup, values.At(x, y) + c)));
      }
    };
    const auto make_fits = [&](int y, const auto& put) FCNSEG_INLINE {
      of_products.Row(y, make_products, [&](int x, const Terms& means) FCNSEG_INLINE {
        put(x, FitSquare(squares.At(x, y), means));
      });
    };
    for (int y = top; y < bottom; ++y) {
      of_fits.Row(y, make_fits, [&](int x, const Terms& mean) FCNSEG_INLINE {
        mean.Store(fits.At(x, y) + c, values.channels);
      });
    }
  }
}

void AddFitsToRow(ConstFeatureView base, ConstFeatureView fits, ConstFeatureView colours,
                  float weight, FeatureView sums, int y) {
  for (int x = 0; x < sums.size.width; ++x) {
    for (int c = 0; c < sums.channels; c += kGroupSize) {
      const Terms fit = Terms::Load(fits.At(x, y) + c, sums.channels);
      const Group value = hn::Add(Dot(colours.At(x, y), fit), fit.of[kOffset]);
      hn::StoreU(hn::MulAdd(hn::Set(kGroup, weight), value, hn::LoadU(kGroup, base.At(x, y) + c)),
                 kGroup, sums.At(x, y) + c);
    }
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {
namespace {

HWY_EXPORT(DescribeRows);
HWY_EXPORT(FitRows);
HWY_EXPORT(AddFitsToRow);

// Calls work(top, bottom). Each band makes its neighbours' rows again, so bands are few and high.
void ForEachBand(int height, ParallelFor& parallel, const auto& work) {
  constexpr int kMostRows = 96;
  const int rows = CeilDiv(height, RoundUp(CeilDiv(height, kMostRows), 2));
  parallel(CeilDiv(height, rows), [&](Index band, int /*worker*/) {
    const int top = static_cast<int>(band) * rows;
    work(top, std::min(top + rows, height));
  });
}

}  // namespace

GuidedFilter::GuidedFilter(FeatureMap colours, float flatness, ParallelFor& parallel)
    : colours_(std::move(colours)), squares_(colours_.size, kGuidedColours * kGuidedTerms) {
  ForEachBand(colours_.size.height, parallel, [&](int top, int bottom) {
    HWY_DYNAMIC_POINTER(DescribeRows)(colours_, flatness, top, bottom, squares_);
  });
}

void GuidedFilter::Fit(const FeatureMap& values, FeatureMap& fits, ParallelFor& parallel) const {
  fits.Reshape(values.size, kGuidedTerms * values.channels);
  const auto fit_rows = HWY_DYNAMIC_POINTER(FitRows);
  ForEachBand(values.size.height, parallel, [&](int top, int bottom) {
    fit_rows(colours_.view(), squares_.view(), values.view(), top, bottom, fits.view());
  });
}

void AddFits(ConstFeatureView base, ConstFeatureView fits, ConstFeatureView colours, float weight,
             FeatureView sums, ParallelFor& parallel) {
  ForEachRow(sums, parallel, HWY_DYNAMIC_POINTER(AddFitsToRow), base, fits, colours, weight, sums);
}

}  // namespace fcnseg::kernels
#endif
