#include "kernels/gemm.h"

#include <array>

#include "base/float_buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/row_scaling-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

// The words that a tile takes in each turn of its loop. Scaled rows hold a multiple of this.
constexpr int kStepWords = 4;

// A few rows of the output by one panel, over one block of depth.
struct Tile {
  int words = 0;
  int columns = 0;
  Rows<const float> in;
  const float* panel = nullptr;
  Rows<float> out;
  const float* bias = nullptr;
  Rows<const float> addend;  // The residual, or the sums of the blocks before this one.
  bool relu = false;
  // This tile's share of the next panel, fetched while it computes: weights come from main memory
  // and would otherwise stall the first tile of each panel.
  const float* upcoming = nullptr;
  Index upcoming_step = 0;  // Whole lines, in each turn.
};

template <typename Words, bool kPaired>
struct Multiplier {
  static constexpr bool kScaled = Words::kInteger || kPaired;
  static constexpr int kTileRows = TileRows(Words::kInteger, kPaired);
  static constexpr Index kRowHeader = kScaled ? kLineFloats : 0;

  static HWY_INLINE void AddProduct(Vector& sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX2
    // A full tile takes 15 of the 16 registers. Left to choose among the instruction's three forms,
    // GCC moves the sums about, and spills one.
    if constexpr (!Words::kInteger) {
      auto raw = sum.raw;
      asm volatile("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
      sum = Vector{raw};
      return;
    }
#endif
    sum = Pinned(Words::MulAdd(a, b, sum));
  }

  // Stores cannot alias a copy of the tile, so its fields stay in registers.
  template <int kRows, int kVectors>
  static HWY_INLINE void StoreSums(const Vector (&sums)[kRows][kVectors], Tile tile, int columns) {
    Unrolled<kVectors>([&](auto v) FCNSEG_INLINE {
      const int column = v * kLanes;
      const int count = columns - column;
      if (count <= 0) return;
      const Vector bias =
          tile.bias != nullptr ? Load(tile.bias + column, count) : hn::Zero(kFloats);
      const Vector factors = Load(tile.panel + column);
      Unrolled<kRows>([&](auto r) FCNSEG_INLINE {
        Vector sum = Words::ToFloat(sums[r][v]);
        sum = kScaled ? hn::MulAdd(hn::Mul(sum, factors), Splat(tile.in[r][kRowFactor]), bias)
                      : hn::Add(sum, bias);
        if (tile.addend.data != nullptr) sum = hn::Add(sum, Load(tile.addend[r] + column, count));
        Store(tile.relu ? Relu(sum) : sum, tile.out[r] + column, count);
      });
    });
  }

  template <int kRows, int kVectors>
  static HWY_NOINLINE void MultiplyTile(const Tile& tile) {
    constexpr Index kWidth = Index{kVectors} * kLanes;
    const auto each_row = [](const auto& body) FCNSEG_INLINE { Unrolled<kRows>(body); };
    const auto each_vector = [](const auto& body) FCNSEG_INLINE { Unrolled<kVectors>(body); };
    each_row([&](auto r) FCNSEG_INLINE {
      for (int c = 0; c < kWidth; c += kLineFloats) {
        Prefetch(tile.out[r] + c);
        if (tile.addend.data != nullptr) Prefetch(tile.addend[r] + c);
      }
    });

    const Rows<const float> in = tile.in;
    const Rows<const float> panel{tile.panel, kWidth};
    Vector sums[kRows][kVectors];
    each_row([&](auto r) FCNSEG_INLINE {
      each_vector([&](auto v) FCNSEG_INLINE {
        sums[r][v] = kPaired ? Words::AddSums(Splat(in[r][kRowPairs]), Load(panel[1] + v * kLanes))
                             : hn::Zero(kFloats);
      });
    });

    const auto single = [&](Index k, const float* weights) FCNSEG_INLINE {
      Vector b[kVectors];
      each_vector([&](auto v) FCNSEG_INLINE { b[v] = Load(weights + v * kLanes); });
      each_row([&](auto r) FCNSEG_INLINE {
        const Vector a = Splat(in[r][k]);
        each_vector([&](auto v) FCNSEG_INLINE { AddProduct(sums[r][v], a, b[v]); });
      });
    };
    const auto pair = [&](Index k, const float* weights) FCNSEG_INLINE {
      Vector b0[kVectors];
      Vector b1[kVectors];
      each_vector([&](auto v) FCNSEG_INLINE {
        b0[v] = Load(weights + v * kLanes);
        b1[v] = Load(weights + kWidth + v * kLanes);
      });
      each_row([&](auto r) FCNSEG_INLINE {
        const Vector a0 = Splat(in[r][k]);
        const Vector a1 = Splat(in[r][k + 1]);
        each_vector([&](auto v) FCNSEG_INLINE {
          AddProduct(sums[r][v], Words::Add(a0, b1[v]), Words::Add(a1, b0[v]));
        });
      });
    };

    const float* weights = panel[kScaled ? 2 : 0];
    const float* upcoming = tile.upcoming;
    const Index upcoming_step = tile.upcoming_step;
    const Index words = tile.words;
    Index k = 0;
    for (; k + kStepWords <= words; k += kStepWords, weights += kStepWords * kWidth) {
      for (const float* end = upcoming + upcoming_step; upcoming != end; upcoming += kLineFloats) {
        Prefetch(upcoming);
      }
      Unrolled<kStepWords>([&](auto i) FCNSEG_INLINE {
        if constexpr (kPaired && i % Words::kPeriod == 0) pair(k + i, weights + i * kWidth);
        if constexpr (!kPaired || i % Words::kPeriod >= 2) single(k + i, weights + i * kWidth);
      });
    }
    for (; !kScaled && k < words; ++k, weights += kWidth) single(k, weights);

    tile.columns >= kWidth ? StoreSums(sums, tile, kWidth) : StoreSums(sums, tile, tile.columns);
  }

  static void ScaleTile(Index rows, Rows<const float> in, int depth, Rows<float> out) {
    constexpr int kAtOnce = std::min(kTileRows, kLanes);
    for (Index row = 0; row < rows; row += kAtOnce) {
      WithConstant<kAtOnce>(rows - row, [&](auto count) FCNSEG_INLINE {
        ScaleRows<Words, kPaired, count>({in[row], in.stride}, depth, {out[row], out.stride},
                                         {in[row + rows], in.stride});
      });
    }
  }

  static void PackRows(const PackedLayout& layout, Index rows, Rows<const float> in,
                       float* packed) {
    const Rows<float> out{packed + kRowHeader, layout.packed_row()};
    if constexpr (kScaled) return ScaleTile(rows, in, layout.depth(), out);
    for (Index row = 0; row < rows; ++row) {
      for (int k = 0; k < layout.depth(); k += kLanes) {
        Store(Load(in[row] + k, layout.depth() - k), out[row] + k);
      }
    }
  }

  // All the rows by one panel. `whole` describes them as one tile, with all of `upcoming` to fetch.
  // If there is a place for `scaled` rows, they are first made from those of `unscaled`. Rows that
  // are `cold` lie one after another, and are fetched a tile ahead.
  static void MultiplyPanel(const Tile& whole, Index rows, const Panel& panel,
                            Rows<const float> unscaled, Rows<float> scaled, bool cold) {
    // Tiles of even height: a last one of a row or two could not keep the multipliers busy.
    const Index tiles = CeilDiv(rows, kTileRows);
    const Index turns = whole.words / kStepWords;
    const Index upcoming_step =
        RoundUp(CeilDiv<Index>(Index{kStepWords} * panel.width, tiles), kLineFloats);
    Tile tile = whole;
    for (Index i = 0, row = 0; i < tiles; ++i) {
      const Index height = rows / tiles + (i < rows % tiles ? 1 : 0);
      if constexpr (kScaled) {
        if (scaled.data != nullptr) {
          ScaleTile(height, {unscaled[row], unscaled.stride}, panel.depth,
                    {scaled[row], scaled.stride});
        }
      }
      for (Index k = 0; cold && k < height * whole.in.stride; k += kLineFloats) {
        Prefetch(whole.in[row + height] + k);
      }
      tile.in.data = whole.in[row];
      tile.out.data = whole.out[row];
      if (whole.addend.data != nullptr) tile.addend.data = whole.addend[row];
      tile.upcoming_step = tile.upcoming < whole.upcoming + panel.size ? upcoming_step : 0;
      WithConstant<kTileRows>(height, [&](auto known) FCNSEG_INLINE {
        WithVectorsOf(panel.width,
                      [&](auto vectors) FCNSEG_INLINE { MultiplyTile<known, vectors>(tile); });
      });
      tile.upcoming += tile.upcoming_step * turns;
      row += height;
    }
  }

  static void Multiply(const PackedLayout& layout, const Product& product) {
    thread_local FloatBuffer scaled_rows;
    Rows<float> scaled;
    if (kScaled && product.packed_in == nullptr) {
      scaled_rows.Reserve(product.rows * layout.packed_row());
      scaled = {scaled_rows.data() + kRowHeader, layout.packed_row()};
    }
    const Rows<const float> packed =
        product.packed_in != nullptr
            ? Rows<const float>{product.packed_in + kRowHeader, layout.packed_row()}
            : scaled;

    const int first_panel = product.first_column / layout.panel_width();
    const int end_panel = CeilDiv(product.end_column, layout.panel_width());
    for (int block = 0; block < layout.blocks(); ++block) {
      const bool last = block == layout.blocks() - 1;
      const Rows<const float> addend =
          block == 0 ? product.residual : Rows<const float>{product.out.data, product.out.stride};
      // After the last block, another matrix often follows.
      const Index next_block = last ? layout.size() + layout.At(0, first_panel).offset
                                    : layout.At(block + 1, first_panel).offset;
      for (int p = first_panel; p < end_panel; ++p) {
        const Panel panel = layout.At(block, p);
        const int column = panel.first_column;
        const Rows<const float> in{product.in.data + panel.first_row, product.in.stride};
        const Tile whole{
            .words = panel.words,
            .columns = product.end_column - column,
            .in = packed.data != nullptr ? packed : in,
            .panel = product.weights + panel.offset,
            .out = {product.out.data + column, product.out.stride},
            .bias = block == 0 && product.bias != nullptr ? product.bias + column : nullptr,
            .addend = {addend.data != nullptr ? addend.data + column : nullptr, addend.stride},
            .relu = product.relu && last,
            .upcoming =
                product.weights + (p + 1 < end_panel ? panel.offset + panel.size : next_block),
        };
        MultiplyPanel(whole, product.rows, panel, in, p == first_panel ? scaled : Rows<float>{},
                      p == first_panel && product.packed_in != nullptr);
      }
    }
  }
};

HWY_INLINE void WithMultiplier(Arithmetic arithmetic, const auto& body) {
  const auto [integer, paired] = arithmetic;
  if (integer && paired) return body(Multiplier<IntegerWords, true>());
  if (integer) return body(Multiplier<IntegerWords, false>());
  if (paired) return body(Multiplier<FloatWords, true>());
  body(Multiplier<FloatWords, false>());
}

void MultiplyPanels(const PackedLayout& layout, const Product& product) {
  WithMultiplier(layout.arithmetic(),
                 [&](auto way) FCNSEG_INLINE { decltype(way)::Multiply(layout, product); });
}

void PackRowsOf(const PackedLayout& layout, Index rows, Rows<const float> in, float* packed) {
  WithMultiplier(layout.arithmetic(), [&](auto way) FCNSEG_INLINE {
    decltype(way)::PackRows(layout, rows, in, packed);
  });
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(MultiplyPanels);
HWY_EXPORT(PackRowsOf);

void PackRows(const PackedLayout& layout, Index rows, Rows<const float> in, float* packed) {
  HWY_DYNAMIC_DISPATCH(PackRowsOf)(layout, rows, in, packed);
}

void Multiply(const PackedLayout& layout, const Product& product) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(layout, product);
}

}  // namespace fcnseg::kernels
#endif
