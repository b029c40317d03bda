#include "kernels/filter_gradient.h"

#include <algorithm>

#include "kernels/depthwise_conv.h"
#include "kernels/filter_columns.h"
#include "kernels/gemm.h"
#include "kernels/patches.h"
#include "kernels/pixelwise.h"
#include "kernels/winograd_tiles.h"

namespace fcnseg::kernels {
namespace {

// Patches of up to this many values are gathered whole, and wider ones a part of a tap at a time.
constexpr int kWholePatch = 1024;
// Pixels or tiles in a block, which is the depth of its products.
constexpr Index kPixelsPerBlock = 384;
constexpr Index kTilesPerOwnBlock = 96;
constexpr Index kTilesPerSharedBlock = 256;
// Output channels in a product. Winograd's sums at all positions should stay in the second-level
// cache together. Where they cannot, larger products at least use what they fetch more often.
constexpr int kGemmRows = 120;
constexpr int kWinogradRows = 30;
// Workers take blocks of their own if the filter is at most this many times a block's channels.
constexpr Index kOwnWidth = 128;

// As a matrix product for each position: rows are output channels, columns are input channels or a
// patch's values, and its depth is a block of samples, which are pixels or tiles.
class OuterProducts {
 public:
  OuterProducts(const ConvMethod& method, const FilterGradientCall& call)
      : call_(call),
        shape_(call.shape),
        arithmetic_(method.arithmetic),
        winograd_(method.tile > 0),
        columns_(shape_.in_channels * (winograd_ ? 1 : shape_.taps())),
        samples_(call.gradient.size.area() * call.images) {
    if (winograd_) {
      samples_ = tiles_.LayOut(shape_, call.gradient.size, call.images, method.tile).count();
      positions_ = tiles_.positions();
    } else if (shape_.kernel > 1 && columns_ <= kWholePatch) {
      input_slice_ = columns_;
    } else if (shape_.in_channels % (4 * kColumnStep) == 0) {
      input_slice_ = 4 * kColumnStep;
    }
  }

  void Run(FloatBuffer& scratch, ParallelFor& parallel) const {
    const Index workers = parallel.workers();
    const Index own_block = winograd_ ? kTilesPerOwnBlock : kPixelsPerBlock;
    const Index weights = Index{columns_} * shape_.out_channels;
    if (weights > kOwnWidth * (columns_ + shape_.out_channels) || samples_ < workers * own_block) {
      return Sum(0, samples_, winograd_ ? kTilesPerSharedBlock : kPixelsPerBlock, call_.of_filter,
                 scratch, parallel);
    }
    // A small filter has too few parts to share, so each worker sums its own samples.
    const int floats = shape_.out_channels * shape_.taps() * shape_.in_channels;
    scratch.Reserve(workers * OddLines(floats));
    const Rows<float> sums{scratch.data(), OddLines(floats)};
    parallel(workers, [&](Index piece, int /*worker*/) {
      thread_local FloatBuffer own;
      SerialFor serial;
      Sum(samples_ * piece / workers, samples_ * (piece + 1) / workers, own_block,
          piece == 0 ? call_.of_filter : sums[piece], own, serial);
    });
    const Size size{1, shape_.out_channels};
    const FeatureView total{call_.of_filter, size, floats / shape_.out_channels};
    for (Index piece = 1; piece < workers; ++piece) {
      Combine({.input = total, .output = total, .addend = {sums[piece], size, total.channels}},
              parallel);
    }
  }

 private:
  struct Block {
    Index first = 0;
    int count = 0;
    PackedLayout layout;
    Rows<float> inputs;     // By position: the panels.
    Rows<float> gradients;  // By position: the packed rows.
  };

  void Sum(Index begin, Index end, Index most, float* sums, FloatBuffer& memory,
           ParallelFor& parallel) const {
    const Index step =
        RoundUp(CeilDiv(end - begin, CeilDiv(end - begin, most)), PackedLayout::kDepthStep);
    const int input_slices = CeilDiv(columns_, input_slice_);
    const int gradient_slices = CeilDiv(shape_.out_channels, kColumnStep);
    const int growth = HasLargeCache() ? 1 : 2;
    const int most_rows = winograd_ ? growth * kWinogradRows : kGemmRows;
    const int row_groups = CeilDiv(shape_.out_channels, most_rows);
    const int width = (winograd_ ? growth : 8) * kColumnStep;
    const int column_groups = CeilDiv(columns_, width);
    for (Index first = begin; first < end; first += step) {
      const auto count = static_cast<int>(std::min(step, end - first));
      const PackedLayout layout(count, columns_, arithmetic_);
      const Index row_floats = OddLines(shape_.out_channels * layout.packed_row());
      memory.Reserve(positions_ * (layout.size() + row_floats));
      const Block block{first,
                        count,
                        layout,
                        {memory.data(), layout.size()},
                        {memory.data() + positions_ * layout.size(), row_floats}};
      parallel(input_slices + gradient_slices, [&](Index piece, int /*worker*/) {
        const auto slice = static_cast<int>(piece);
        slice < input_slices ? PackInputs(block, slice * input_slice_)
                             : PackGradients(block, (slice - input_slices) * kColumnStep);
      });
      parallel(Index{row_groups} * column_groups, [&](Index piece, int /*worker*/) {
        const auto [across, down] = std::div(static_cast<int>(piece), row_groups);
        const int row = down * most_rows;
        AddProducts(block, row, std::min(most_rows, shape_.out_channels - row), across * width,
                    std::min(width, columns_ - across * width), sums, first > begin);
      });
    }
  }

  // Valid until the thread's next call.
  [[nodiscard]] Matrices RoomFor(const Block& block, int channels) const {
    thread_local FloatBuffer memory;
    return Matrices::Of(block.count, channels + (winograd_ ? 0 : kLineFloats))
        .In(memory, positions_);
  }

  void PackInputs(const Block& block, int column) const {
    const int count = std::min(input_slice_, columns_ - column);
    const Matrices values = RoomFor(block, count);
    if (winograd_) {
      for (int i = 0; i < block.count; ++i) {
        tiles_.GatherInput(call_.input.Slice(column, count), block.first + i, values.Across(i));
      }
    } else {
      const auto [tap, channel] = std::div(column, shape_.in_channels);
      const Size size = call_.gradient.size;
      GatherPatches(count == columns_ ? Patches{call_.input, size, shape_, shape_.kernel}
                                      : Patches{call_.input.Slice(channel, count), size, shape_, 1,
                                                tap % shape_.kernel, tap / shape_.kernel},
                    block.first, block.count, values[0]);
    }
    for (int p = 0; p < positions_; ++p) {
      StoreColumns(block.layout, column, count, values[p], block.inputs[p]);
    }
  }

  void PackGradients(const Block& block, int channel) const {
    const int count = std::min(kColumnStep, shape_.out_channels - channel);
    const ConstFeatureView slice = call_.gradient.Slice(channel, count);
    const Matrices values = winograd_ ? RoomFor(block, count) : Matrices{};
    for (int i = 0; i < block.count && winograd_; ++i) {
      tiles_.GatherGradient(slice, block.first + i, values.Across(i));
    }
    thread_local FloatBuffer memory;
    const Rows<float> turned = Matrices::Of(count, block.count).In(memory, 1)[0];
    for (int p = 0; p < positions_; ++p) {
      const Index row_floats = block.layout.packed_row();
      float* const packed = block.gradients[p] + channel * row_floats;
      const bool as_they_are = arithmetic_ == Arithmetic{};
      Transpose(winograd_ ? values[p] : Rows<const float>{slice.Pixel(block.first), slice.stride},
                block.count, count, as_they_are ? Rows<float>{packed, row_floats} : turned);
      if (!as_they_are) PackRows(block.layout, count, turned, packed);
    }
  }

  void AddProducts(const Block& block, int row, int rows, int column, int columns, float* sums,
                   bool adds) const {
    const Index row_floats = Index{shape_.taps()} * shape_.in_channels;
    const Rows<float> out{sums + row * row_floats, row_floats};
    const auto multiply = [&](int p, Rows<float> to, Rows<const float> residual) {
      Multiply(block.layout, {.rows = rows,
                              .first_column = column,
                              .end_column = column + columns,
                              .weights = block.inputs[p],
                              .out = to,
                              .residual = residual,
                              .packed_in = block.gradients[p] + row * block.layout.packed_row()});
    };
    if (!winograd_) return multiply(0, out, adds ? out : Rows<float>{});

    // Multiply() counts columns from the first of all, so there is room for those before the slice.
    thread_local FloatBuffer memory;
    const Index stride = OddLines(Index{rows} * columns);
    memory.Reserve(column + positions_ * stride);
    const Matrices products{memory.data(), columns, stride};
    for (int p = 0; p < positions_; ++p) multiply(p, products[p], {});
    for (int i = 0; i < rows; ++i) {
      TransformFilterGradient(tiles_.side(), shape_.kernel,
                              products.At(memory.data() + column).Across(i), columns,
                              {out[i] + column, shape_.in_channels}, adds);
    }
  }

  const FilterGradientCall& call_;
  ConvShape shape_;
  Arithmetic arithmetic_;
  bool winograd_;
  WinogradTiles tiles_;
  int columns_;
  Index samples_;
  int positions_ = 1;
  int input_slice_ = kColumnStep;
};

}  // namespace

bool HasFilterGradient(const ConvShape& shape) {
  return shape.groups == 1 && (shape.kernel == 1 || shape.in_channels % kColumnStep == 0 ||
                               shape.taps() * shape.in_channels <= kWholePatch);
}

void FilterGradient(const ConvMethod& method, const FilterGradientCall& call, FloatBuffer& scratch,
                    ParallelFor& parallel) {
  if (method.algorithm == ConvAlgorithm::kDepthwise) {
    return DepthwiseFilterGradient(call.shape, call.images, call.input, call.gradient,
                                   call.of_filter, parallel);
  }
  OuterProducts(method, call).Run(scratch, parallel);
}

}  // namespace fcnseg::kernels
