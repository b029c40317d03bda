#include "kernels/winograd_transforms.h"

#include "kernels/filter_columns.h"
#include "kernels/winograd_points.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd_transforms.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// Each one-dimensional transform reads through get(i) and writes through put(i, value). The two
// points of a pair share their even and their odd terms, and differ in the sign between them.
template <int kSide>
struct Transforms {
  using Points = WinogradPoints<kSide>;
  static constexpr int kPairs = Points::kPairs;

  // The sum of d[kFirst + 2 * i], weighted by the coefficients of the pairs but kSkipped.
  template <int kFirst, int kSkipped>
  static HWY_INLINE Vector EveryOther(const Vector (&d)[kSide]) {
    constexpr int kDegree = kSkipped == kNoPair ? kPairs : kPairs - 1;
    Vector sum = d[kFirst + 2 * kDegree];
    Unrolled<kDegree>([&](auto i) FCNSEG_INLINE {
      constexpr auto kWeight = static_cast<float>(Points::Coefficient(i, kSkipped));
      sum = hn::MulAdd(Splat(kWeight), d[kFirst + 2 * i], sum);
    });
    return sum;
  }

  static HWY_INLINE void Input(const auto& get, const auto& put) {
    Vector d[kSide];
    Unrolled<kSide>([&](auto i) FCNSEG_INLINE { d[i] = get(i); });
    put(0, EveryOther<0, kNoPair>(d));
    Unrolled<kPairs>([&](auto pair) FCNSEG_INLINE {
      constexpr auto kPoint = static_cast<float>(Points::Point(pair));
      const Vector even = EveryOther<2, pair>(d);
      const Vector odd = EveryOther<1, pair>(d);
      put(2 * pair + 1, hn::MulAdd(Splat(kPoint), odd, even));
      put(2 * pair + 2, hn::NegMulAdd(Splat(kPoint), odd, even));
    });
    put(kSide - 1, EveryOther<1, kNoPair>(d));
  }

  // From kCount coefficients to positions.
  template <int kCount, bool kFilter>
  static HWY_INLINE void Evaluate(const auto& get, const auto& put) {
    Vector d[kCount];
    Unrolled<kCount>([&](auto i) FCNSEG_INLINE { d[i] = get(i); });
    constexpr auto kAtZero = static_cast<float>(Points::AtZero(kFilter));
    put(0, hn::Mul(Splat(kAtZero), d[0]));
    Unrolled<kPairs>([&](auto pair) FCNSEG_INLINE {
      Vector terms[2];  // The even and the odd powers.
      Unrolled<kCount>([&](auto i) FCNSEG_INLINE {
        constexpr auto kWeight = static_cast<float>(Points::AtPair(kFilter, pair, i));
        terms[i % 2] =
            i < 2 ? hn::Mul(Splat(kWeight), d[i]) : hn::MulAdd(Splat(kWeight), d[i], terms[i % 2]);
      });
      put(2 * pair + 1, hn::Add(terms[0], terms[1]));
      put(2 * pair + 2, hn::Sub(terms[0], terms[1]));
    });
    put(kSide - 1, d[kCount - 1]);
  }

  // The adjoint of Evaluate.
  template <int kCount, bool kFilter>
  static HWY_INLINE void Collect(const auto& get, const auto& put) {
    Vector terms[2][kPairs];  // For even and for odd powers.
    Unrolled<kPairs>([&](auto pair) FCNSEG_INLINE {
      const Vector plus = get(2 * pair + 1);
      const Vector minus = get(2 * pair + 2);
      terms[0][pair] = hn::Add(plus, minus);
      terms[1][pair] = hn::Sub(plus, minus);
    });
    Unrolled<kCount>([&](auto i) FCNSEG_INLINE {
      constexpr int kPower = i;
      constexpr auto kFirstWeight = static_cast<float>(Points::AtPair(kFilter, 0, kPower));
      Vector sum = hn::Mul(Splat(kFirstWeight), terms[kPower % 2][0]);
      Unrolled<kPairs, 1>([&](auto pair) FCNSEG_INLINE {
        constexpr auto kWeight = static_cast<float>(Points::AtPair(kFilter, pair, kPower));
        sum = hn::MulAdd(Splat(kWeight), terms[kPower % 2][pair], sum);
      });
      constexpr auto kAtZero = static_cast<float>(Points::AtZero(kFilter));
      if constexpr (kPower == 0) sum = hn::MulAdd(Splat(kAtZero), get(0), sum);
      if constexpr (kPower == kCount - 1) sum = hn::Add(sum, get(kSide - 1));
      put(kPower, sum);
    });
  }
};

// Applies a one-dimensional transform from kFrom to kTo values to the columns of a square, then to
// its rows. `get` and `put` count row by row.
template <int kFrom, int kTo>
HWY_INLINE void Transform2d(const auto& transform, const auto& get, const auto& put) {
  Vector half[kTo][kFrom];
  for (int x = 0; x < kFrom; ++x) {
    transform([&](int y) FCNSEG_INLINE { return get(y * kFrom + x); },
              [&](int y, Vector value) FCNSEG_INLINE { half[y][x] = value; });
  }
  for (int y = 0; y < kTo; ++y) {
    transform([&](int x) FCNSEG_INLINE { return half[y][x]; },
              [&](int x, Vector value) FCNSEG_INLINE { put(y * kTo + x, value); });
  }
}

// A row of positions at a time, which is what the second-level cache can hold beside the taps.
template <int kSide, int kKernel>
void FiltersOfSide(const Filter& filter, const Panel& panel,
                   const std::function<void(int, Rows<const float>)>& use) {
  constexpr int kTaps = kKernel * kKernel;
  const Rows<float> taps = CopyPanels(filter, panel, kTaps, kSide);
  const Rows<float> row{taps[kTaps], taps.stride};
  const Index floats = Index{panel.depth} * panel.width;
  for (int y = 0; y < kSide; ++y) {
    const auto mix = [&](int first, auto rows) FCNSEG_INLINE {
      Vector shares[rows];
      for (int i = 0; i < rows; ++i) {
        shares[i] =
            Splat(static_cast<float>(WinogradPoints<kSide>::TapShare(y, first + i, kKernel)));
      }
      for (Index at = 0; at < floats; at += kLanes) {
        Transforms<kSide>::template Evaluate<kKernel, true>(
            [&](int kx) FCNSEG_INLINE {
              const auto tap = [&](int i) FCNSEG_INLINE {
                return Load(taps[(first + i) * kKernel + kx] + at);
              };
              Vector sum = hn::Mul(shares[0], tap(0));
              Unrolled<rows, 1>([&](auto i)
                                    FCNSEG_INLINE { sum = hn::MulAdd(shares[i], tap(i), sum); });
              return sum;
            },
            [&](int x, Vector value) FCNSEG_INLINE { Store(value, row[x] + at); });
      }
    };
    if (y == 0 || y == kSide - 1) {
      mix(y == 0 ? 0 : kKernel - 1, std::integral_constant<int, 1>());
    } else {
      mix(0, std::integral_constant<int, kKernel>());
    }
    for (int x = 0; x < kSide; ++x) use(y * kSide + x, {row[x], panel.width});
  }
}

template <int kSide, int kKernel>
void FilterGradientOfSide(Rows<const float> positions, int channels, Rows<float> taps, bool adds) {
  for (int c = 0; c < channels; c += kLanes) {
    Transform2d<kSide, kKernel>(
        [](const auto& get, const auto& put)
            FCNSEG_INLINE { Transforms<kSide>::template Collect<kKernel, true>(get, put); },
        [&](int position) FCNSEG_INLINE { return Load(positions[position] + c); },
        [&](int tap, Vector value) FCNSEG_INLINE {
          Store(adds ? hn::Add(value, Load(taps[tap] + c)) : value, taps[tap] + c);
        });
  }
}

// A tile touches more streams of memory than the hardware's prefetcher can follow.
constexpr int kLookAhead = 2 * kLineFloats;
// A pixel of few channels is over too soon for that, so the next tile's is fetched.
Index LookAhead(int channels, Index next_tile) { return channels <= 256 ? next_tile : kLookAhead; }

template <int kFrom, int kSide>
HWY_INLINE void ToPositions(const InputTile& input, const auto& transform) {
  const Rows<float> positions = input.positions;
  const Index ahead = LookAhead(input.channels, input.next_tile);
  for (int c = 0; c < input.channels; c += kLanes) {
    Transform2d<kFrom, kSide>(
        transform,
        [&](int pixel) FCNSEG_INLINE {
          Prefetch(input.pixels[pixel] + c + ahead);
          return Load(input.pixels[pixel] + c);
        },
        [&](int position, Vector value) FCNSEG_INLINE {
          Prefetch(positions[position] + c + kLookAhead);
          Store(value, positions[position] + c);
        });
  }
}

template <int kSide, int kTile>
void OutputOfTile(const OutputTile& output) {
  const Rows<const float> positions = output.positions;
  const bool relu = output.relu;
  const Index ahead = LookAhead(output.channels, output.next_tile);
  for (int c = 0; c < output.channels; c += kLanes) {
    const Vector bias = Load(output.bias + c);
    Transform2d<kSide, kTile>(
        [](const auto& get, const auto& put)
            FCNSEG_INLINE { Transforms<kSide>::template Collect<kTile, false>(get, put); },
        [&](int position) FCNSEG_INLINE {
          Prefetch(positions[position] + c + kLookAhead);
          return Load(positions[position] + c);
        },
        [&](int pixel, Vector value) FCNSEG_INLINE {
          float* const to = output.pixels[pixel];
          if (to == nullptr) return;
          Prefetch(to + c + ahead);
          value = hn::Add(value, bias);
          if (const float* residual = output.residuals[pixel]) {
            value = hn::Add(value, Load(residual + c));
          }
          Store(relu ? Relu(value) : value, to + c);
        });
  }
}

HWY_INLINE void WithSide(int side, const auto& body) {
  WithConstant<3>(side / 2 - 1, [&](auto pairs) FCNSEG_INLINE {
    body(std::integral_constant<int, 2 * pairs + 2>());
  });
}

// Calls body(side, tile) with both as constants. A kernel has at least 3 taps, and a tile 2
// outputs.
HWY_INLINE void WithTile(int side, int tile, const auto& body) {
  WithSide(side, [&](auto known) FCNSEG_INLINE {
    WithConstant<known - 3>(tile - 1, [&](auto more) FCNSEG_INLINE {
      body(known, std::integral_constant<int, more + 1>());
    });
  });
}

void Filters(int side, const Filter& filter, const Panel& panel,
             const std::function<void(int, Rows<const float>)>& use) {
  WithTile(side, side - filter.shape.kernel + 1, [&](auto known, auto tile) FCNSEG_INLINE {
    FiltersOfSide<known, known - tile + 1>(filter, panel, use);
  });
}

void FilterGradient(int side, int kernel, Rows<const float> positions, int channels,
                    Rows<float> taps, bool adds) {
  WithTile(side, side - kernel + 1, [&](auto known, auto tile) FCNSEG_INLINE {
    FilterGradientOfSide<known, known - tile + 1>(positions, channels, taps, adds);
  });
}

void Input(int side, const InputTile& input) {
  WithSide(side, [&](auto known) FCNSEG_INLINE {
    constexpr int kSide = known;
    ToPositions<kSide, kSide>(input, [](const auto& get, const auto& put)
                                         FCNSEG_INLINE { Transforms<kSide>::Input(get, put); });
  });
}

void OutputGradient(int side, int tile, const InputTile& gradient) {
  WithTile(side, tile, [&](auto known, auto known_tile) FCNSEG_INLINE {
    constexpr int kSide = known;
    constexpr int kTile = known_tile;
    ToPositions<kTile, kSide>(gradient, [](const auto& get, const auto& put) FCNSEG_INLINE {
      Transforms<kSide>::template Evaluate<kTile, false>(get, put);
    });
  });
}

void Output(int side, int tile, const OutputTile& output) {
  WithTile(side, tile, [&](auto known, auto known_tile) FCNSEG_INLINE {
    OutputOfTile<known, known_tile>(output);
  });
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(Filters);
HWY_EXPORT(FilterGradient);
HWY_EXPORT(Input);
HWY_EXPORT(OutputGradient);
HWY_EXPORT(Output);

void TransformFilters(int side, const Filter& filter, const Panel& panel,
                      const std::function<void(int, Rows<const float>)>& use) {
  HWY_DYNAMIC_DISPATCH(Filters)(side, filter, panel, use);
}

void TransformFilterGradient(int side, int kernel, Rows<const float> positions, int channels,
                             Rows<float> taps, bool adds) {
  HWY_DYNAMIC_DISPATCH(FilterGradient)(side, kernel, positions, channels, taps, adds);
}

void TransformOutputGradient(int side, int tile, const InputTile& gradient) {
  HWY_DYNAMIC_DISPATCH(OutputGradient)(side, tile, gradient);
}

void TransformInput(int side, const InputTile& input) { HWY_DYNAMIC_DISPATCH(Input)(side, input); }

void TransformOutput(int side, int tile, const OutputTile& output) {
  HWY_DYNAMIC_DISPATCH(Output)(side, tile, output);
}

}  // namespace fcnseg::kernels
#endif
