#include "kernels/gemm_conv.h"

#include <algorithm>
#include <utility>

#include "kernels/filter_columns.h"
#include "kernels/gemm.h"
#include "kernels/patches.h"

namespace fcnseg::kernels {
namespace {

// Enough that weights are reused well, and few enough that their inputs stay in the second-level
// cache beside a panel of weights.
constexpr Index kRowsPerPiece = 120;
constexpr Index kPiecesPerWorker = 4;

// With this many input channels, each tap is deep enough to be a product of its own.
constexpr int kDeepTap = 256;

class GemmConv final : public Convolution {
 public:
  GemmConv(Filter filter, Arithmetic arithmetic)
      : filter_(std::move(filter)),
        shape_(filter_.shape),
        side_(shape_.in_channels >= kDeepTap ? 1 : shape_.kernel),
        matrices_(shape_.taps() / (side_ * side_)),
        layout_(side_ * side_ * shape_.in_channels, shape_.out_channels, arithmetic) {}

  [[nodiscard]] Index PackedFloats() const override { return matrices_ * layout_.size(); }

  void Pack(float* packed, ParallelFor& parallel) const override {
    parallel(Index{layout_.blocks()} * layout_.panels(), [&](Index piece, int /*worker*/) {
      const auto [p, block] = std::div(static_cast<int>(piece), layout_.blocks());
      const Panel panel = layout_.At(block, p);
      const Rows<float> values = CopyPanels(filter_, panel, matrices_);
      for (int i = 0; i < matrices_; ++i) {
        StorePanel(layout_, panel, {values[i], panel.width}, packed + i * layout_.size());
      }
    });
  }

  void Run(const ConvCall& call, const float* packed, FloatBuffer& /*scratch*/,
           ParallelFor& parallel) const override {
    // Where a small map has too few rows to go round, split the columns too.
    const Index pixels = call.output.size.area() * call.images;
    const Index row_pieces = CeilDiv(pixels, kRowsPerPiece);
    const Index wanted =
        row_pieces >= kPiecesPerWorker * parallel.workers() ? 1 : parallel.workers();
    const Index columns = RoundUp(CeilDiv<Index>(shape_.out_channels, wanted), kColumnStep);
    const Index rows = RoundUp(CeilDiv(pixels, row_pieces), layout_.row_step());
    const Index patch_stride = RoundUp(layout_.depth(), kLineFloats) + kLineFloats;

    // A worker's pieces follow each other down the same columns, and so use the same weights.
    const Index down = CeilDiv(pixels, rows);
    parallel(down * CeilDiv<Index>(shape_.out_channels, columns), [&](Index piece, int /*worker*/) {
      const Index first = piece % down * rows;
      const Index column = piece / down * columns;
      Product product{
          .rows = std::min(rows, pixels - first),
          .first_column = static_cast<int>(column),
          .end_column = static_cast<int>(std::min<Index>(column + columns, shape_.out_channels)),
          .weights = packed,
          .out = {call.output.Pixel(first), call.output.stride},
          .bias = filter_.bias.data(),
          .relu = call.relu,
      };
      if (call.residual.data != nullptr) {
        product.residual = {call.residual.Pixel(first), call.residual.stride};
      }
      if (shape_.kernel == 1 && shape_.stride == 1 && shape_.padding == 0) {
        product.in = {call.input.Pixel(first), call.input.stride};
        return Multiply(layout_, product);
      }
      thread_local FloatBuffer patches;
      patches.Reserve(rows * patch_stride);
      MultiplyPatches(call, first, product, {patches.data(), patch_stride});
    });
  }

 private:
  void MultiplyPatches(const ConvCall& call, Index first, Product product,
                       Rows<float> patches) const {
    const float* const packed = product.weights;
    product.in = {patches.data, patches.stride};
    // Widely dilated taps often read nothing but padding. The middle one never is left out.
    const auto [width, height] = call.output.size;
    const Index top = first / width % height;
    const Index bottom = top + (first % width + product.rows - 1) / width;
    const auto needed = [&](int tap) {
      return tap == matrices_ / 2 ||
             (TapMeetsInput(shape_, tap % shape_.kernel, 0, width - 1, call.input.size.width) &&
              TapMeetsInput(shape_, tap / shape_.kernel, bottom < height ? top : 0,
                            std::min<Index>(bottom, height - 1), call.input.size.height));
    };
    int last = matrices_ - 1;
    while (!needed(last)) --last;
    for (int tap = 0; tap <= last; ++tap) {
      if (!needed(tap)) continue;
      GatherPatches(
          {call.input, call.output.size, shape_, side_, tap % shape_.kernel, tap / shape_.kernel},
          first, product.rows, patches);
      product.weights = packed + tap * layout_.size();
      product.relu = call.relu && tap == last;
      Multiply(layout_, product);
      product.bias = nullptr;
      product.residual = {product.out.data, product.out.stride};
    }
  }

  Filter filter_;
  ConvShape shape_;
  int side_;  // Of the taps in one matrix.
  int matrices_;
  PackedLayout layout_;
};

}  // namespace

bool TapMeetsInput(const ConvShape& shape, int tap, Index first, Index last, int length) {
  const Index offset = Index{tap} * shape.dilation - shape.padding;
  return last * shape.stride + offset >= 0 && first * shape.stride + offset < length;
}

std::unique_ptr<Convolution> MakeGemmConv(Filter filter, Arithmetic arithmetic) {
  return std::make_unique<GemmConv>(std::move(filter), arithmetic);
}

}  // namespace fcnseg::kernels
