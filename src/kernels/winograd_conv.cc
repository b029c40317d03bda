#include "kernels/winograd_conv.h"

#include <algorithm>
#include <utility>

#include "kernels/gemm.h"
#include "kernels/winograd_tiles.h"

namespace fcnseg::kernels {
namespace {

// Weights that the last-level cache keeps from one block of tiles to the next.
constexpr Index kCachedWeightBytes = 5'000'000;
// Tiles in a block. More use each weight more often, and fewer stay in a nearer cache.
constexpr Index kLeastOwnBlock = 10;
constexpr Index kOwnBlock = 60;
constexpr Index kSharedBlock = 96;

// What one run works on.
struct Job {
  const ConvCall& call;
  const float* weights;
  const WinogradTiles& tiles;
};

class WinogradConv final : public Convolution {
 public:
  WinogradConv(Filter filter, int tile, Arithmetic arithmetic)
      : filter_(std::move(filter)),
        shape_(filter_.shape),
        tile_(tile),
        side_(tile + shape_.kernel - 1),
        positions_(side_ * side_),
        layout_(shape_.in_channels, shape_.out_channels, arithmetic) {}

  [[nodiscard]] Index PackedFloats() const override { return positions_ * layout_.size(); }

  void Pack(float* packed, ParallelFor& parallel) const override {
    parallel(Index{layout_.blocks()} * layout_.panels(), [&](Index piece, int /*worker*/) {
      const auto [p, block] = std::div(static_cast<int>(piece), layout_.blocks());
      const Panel panel = layout_.At(block, p);
      TransformFilters(side_, filter_, panel, [&](int position, Rows<const float> values) {
        StorePanel(layout_, panel, values, packed + position * layout_.size());
      });
    });
  }

  void Run(const ConvCall& call, const float* packed, FloatBuffer& scratch,
           ParallelFor& parallel) const override {
    thread_local WinogradTiles laid_out;
    const Job job{call, packed, laid_out.LayOut(shape_, call.output.size, call.images, tile_)};
    // Tiles go through all three stages a block at a time. How they are grouped changes no result.
    const Index tiles = job.tiles.count();
    const Index workers = parallel.workers();
    const Index step = layout_.row_step();
    if (PackedFloats() * Index{sizeof(float)} <= kCachedWeightBytes &&
        tiles >= workers * kLeastOwnBlock) {
      // Each worker takes whole blocks, and so reads nothing that another has just written.
      const Index most = RoundUp(CeilDiv(tiles, RoundUp(CeilDiv(tiles, kOwnBlock), workers)), step);
      // Each position's products replace the inputs of the one before it.
      const Matrices both = Matrices::Of(most, std::max(shape_.in_channels, shape_.out_channels));
      const Index floats = (positions_ + 1) * both.stride;
      parallel(CeilDiv(tiles, most), [&](Index block, int /*worker*/) {
        thread_local FloatBuffer own;
        own.Reserve(floats);
        float* const memory = own.data();
        SerialFor serial;
        RunBlock(job, block * most, std::min(most, tiles - block * most),
                 {memory + both.stride, OddLines(shape_.in_channels), both.stride},
                 {memory, OddLines(shape_.out_channels), both.stride}, serial);
      });
      return;
    }
    // The workers share each block and its weights.
    const Index most = CeilDiv(tiles, CeilDiv(tiles, kSharedBlock));
    const Matrices inputs = Matrices::Of(most, shape_.in_channels);
    const Matrices products = Matrices::Of(most, shape_.out_channels);
    scratch.Reserve(positions_ * (inputs.stride + products.stride));
    for (Index first = 0; first < tiles; first += most) {
      RunBlock(job, first, std::min(most, tiles - first), inputs.At(scratch.data()),
               products.At(scratch.data() + positions_ * inputs.stride), parallel);
    }
  }

 private:
  void RunBlock(const Job& job, Index first, Index count, Matrices inputs, Matrices products,
                ParallelFor& parallel) const {
    parallel(count, [&](Index i, int /*worker*/) {
      job.tiles.GatherInput(job.call.input, first + i, inputs.Across(i));
    });
    parallel(positions_, [&](Index p, int /*worker*/) {
      Multiply(layout_, {.rows = count,
                         .end_column = shape_.out_channels,
                         .in = inputs[p],
                         .weights = job.weights + p * layout_.size(),
                         .out = products[p]});
    });
    parallel(count, [&](Index i, int /*worker*/) {
      job.tiles.Scatter(products.Across(i), first + i, job.call, filter_.bias.data());
    });
  }

  Filter filter_;
  ConvShape shape_;
  int tile_;
  int side_;
  int positions_;
  PackedLayout layout_;
};

}  // namespace

std::unique_ptr<Convolution> MakeWinogradConv(Filter filter, int tile, Arithmetic arithmetic) {
  return std::make_unique<WinogradConv>(std::move(filter), tile, arithmetic);
}

}  // namespace fcnseg::kernels
