#include "kernels/streamed_winograd.h"

#include <algorithm>
#include <utility>

#include "kernels/gemm.h"
#include "kernels/winograd_tiles.h"

namespace fcnseg::kernels {
namespace {

// A part of the filter is this many input channels by kColumnStep output channels.
constexpr int kPartDepth = 128;
constexpr Index kTilesPerGather = 10;

// Some tiles, transformed and packed: by part of the depth, then by position, then by tile.
struct Block {
  const WinogradTiles& tiles;
  Index first = 0;
  Index count = 0;
  Rows<float> inputs;

  [[nodiscard]] float* Input(int part, int position) const {
    return inputs[Index{part} * tiles.positions() + position];
  }
};

class StreamedWinograd final : public Convolution {
 public:
  StreamedWinograd(Filter filter, int tile, Arithmetic arithmetic)
      : filter_(std::move(filter)),
        shape_(filter_.shape),
        tile_(tile),
        arithmetic_(arithmetic),
        parts_(CeilDiv(shape_.in_channels, kPartDepth)) {}

  [[nodiscard]] Index PackedFloats() const override { return 0; }
  void Pack(float* /*packed*/, ParallelFor& /*parallel*/) const override {}

  void Run(const ConvCall& call, const float* /*packed*/, FloatBuffer& scratch,
           ParallelFor& parallel) const override {
    WinogradTiles tiles;
    tiles.LayOut(shape_, call.output.size, call.images, tile_);
    const Index most = CeilDiv(tiles.count(), CeilDiv(tiles.count(), kMostStreamedTiles));
    const Index row = PackedLayout(DepthOf(0), kColumnStep, arithmetic_).packed_row();
    const Index stride = OddLines(most * row);
    scratch.Reserve(stride * parts_ * tiles.positions());

    const int slices = CeilDiv(shape_.out_channels, kColumnStep);
    for (Index first = 0; first < tiles.count(); first += most) {
      const Block block{
          tiles, first, std::min(most, tiles.count() - first), {scratch.data(), stride}};
      const Index gathers = CeilDiv(block.count, kTilesPerGather);
      parallel(gathers * parts_, [&](Index piece, int /*worker*/) {
        Gather(call.input, block, static_cast<int>(piece / gathers),
               piece % gathers * kTilesPerGather);
      });
      // Where there are too few slices to go round, the tiles are split too.
      const Index run = CeilDiv(block.count, std::max(parallel.workers() / slices, 1));
      parallel(CeilDiv(block.count, run) * slices, [&](Index piece, int /*worker*/) {
        const Index from = piece / slices * run;
        MultiplySlice(call, block, static_cast<int>(piece % slices) * kColumnStep, from,
                      std::min(run, block.count - from));
      });
    }
  }

 private:
  [[nodiscard]] int DepthOf(int part) const {
    return std::min(kPartDepth, shape_.in_channels - part * kPartDepth);
  }

  void Gather(ConstFeatureView input, const Block& block, int part, Index from) const {
    const Index count = std::min(kTilesPerGather, block.count - from);
    const PackedLayout layout(DepthOf(part), kColumnStep, arithmetic_);
    thread_local FloatBuffer memory;
    const Matrices values = Matrices::Of(count, layout.depth()).In(memory, block.tiles.positions());
    for (Index i = 0; i < count; ++i) {
      block.tiles.GatherInput(input.Slice(part * kPartDepth, layout.depth()),
                              block.first + from + i, values.Across(i));
    }
    for (int p = 0; p < block.tiles.positions(); ++p) {
      PackRows(layout, count, values[p], block.Input(part, p) + from * layout.packed_row());
    }
  }

  // kColumnStep output channels from `column`, of `count` of the block's tiles.
  void MultiplySlice(const ConvCall& call, const Block& block, int column, Index from,
                     Index count) const {
    const int columns = std::min(kColumnStep, shape_.out_channels - column);
    thread_local FloatBuffer memory;
    thread_local FloatBuffer weights;
    const Matrices products =
        Matrices{nullptr, columns, OddLines(count * columns)}.In(memory, block.tiles.positions());
    for (int part = 0; part < parts_; ++part) {
      const PackedLayout layout(DepthOf(part), columns, arithmetic_);
      const bool as_they_are = arithmetic_ == Arithmetic{} && layout.panels() == 1;
      weights.Reserve(layout.size());
      const auto multiply = [&](int p, Rows<const float> values) {
        if (!as_they_are) StoreColumns(layout, 0, columns, values, weights.data());
        Multiply(layout, {.rows = count,
                          .end_column = columns,
                          .weights = as_they_are ? values.data : weights.data(),
                          .out = products[p],
                          .residual = part > 0 ? products[p] : Rows<float>{},
                          .packed_in = block.Input(part, p) + from * layout.packed_row()});
      };
      TransformFilters(block.tiles.side(), filter_,
                       {part * kPartDepth, layout.depth(), column, columns}, multiply);
    }
    ConvCall slice{.output = call.output.Slice(column, columns), .relu = call.relu};
    if (call.residual.data != nullptr) slice.residual = call.residual.Slice(column, columns);
    for (Index i = 0; i < count; ++i) {
      block.tiles.Scatter(products.Across(i), block.first + from + i, slice, &filter_.bias[column]);
    }
  }

  Filter filter_;
  ConvShape shape_;
  int tile_;
  Arithmetic arithmetic_;
  int parts_;
};

}  // namespace

std::unique_ptr<Convolution> MakeStreamedWinograd(Filter filter, int tile, Arithmetic arithmetic) {
  return std::make_unique<StreamedWinograd>(std::move(filter), tile, arithmetic);
}

}  // namespace fcnseg::kernels
