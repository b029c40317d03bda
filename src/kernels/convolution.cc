#include "kernels/convolution.h"

#include <utility>

#include "kernels/depthwise_conv.h"
#include "kernels/gemm_conv.h"
#include "kernels/streamed_winograd.h"
#include "kernels/transposed_conv.h"
#include "kernels/winograd_conv.h"

namespace fcnseg::kernels {
namespace {

// Each group is a convolution of its own, on a slice of the channels.
class GroupedConv final : public Convolution {
 public:
  GroupedConv(const ConvMethod& method, const Filter& filter) : shape_(filter.shape.OneGroup()) {
    for (int group = 0; group < filter.shape.groups; ++group) {
      const auto part = [&](std::span<const float> all) {
        const std::size_t count = all.size() / filter.shape.groups;
        return all.subspan(group * count, count);
      };
      const auto scale = part(filter.scale);
      const auto bias = part(filter.bias);
      groups_.push_back(MakeConvolution(method, {shape_,
                                                 part(filter.weights),
                                                 {scale.begin(), scale.end()},
                                                 {bias.begin(), bias.end()}}));
    }
    group_floats_ = groups_[0]->PackedFloats();
  }

  [[nodiscard]] Index PackedFloats() const override { return std::ssize(groups_) * group_floats_; }

  void Pack(float* packed, ParallelFor& parallel) const override {
    for (int i = 0; i < std::ssize(groups_); ++i) {
      groups_[i]->Pack(packed + i * group_floats_, parallel);
    }
  }

  void Run(const ConvCall& call, const float* packed, FloatBuffer& scratch,
           ParallelFor& parallel) const override {
    const int in = shape_.in_channels;
    const int out = shape_.out_channels;
    for (int i = 0; i < std::ssize(groups_); ++i) {
      ConvCall part{call.input.Slice(i * in, in),
                    call.output.Slice(i * out, out),
                    {},
                    call.relu,
                    call.images};
      if (call.residual.data != nullptr) part.residual = call.residual.Slice(i * out, out);
      groups_[i]->Run(part, packed + i * group_floats_, scratch, parallel);
    }
  }

 private:
  ConvShape shape_;
  std::vector<std::unique_ptr<Convolution>> groups_;
  Index group_floats_ = 0;
};

}  // namespace

std::unique_ptr<Convolution> MakeConvolution(const ConvMethod& method, Filter filter) {
  if (method.algorithm == ConvAlgorithm::kDepthwise) return MakeDepthwiseConv(std::move(filter));
  if (filter.shape.groups > 1) return std::make_unique<GroupedConv>(method, filter);
  if (method.algorithm == ConvAlgorithm::kWinograd) {
    return MakeWinogradConv(std::move(filter), method.tile, method.arithmetic);
  }
  if (method.algorithm == ConvAlgorithm::kStreamedWinograd) {
    return MakeStreamedWinograd(std::move(filter), method.tile, method.arithmetic);
  }
  const auto make = filter.shape.transposed ? MakeTransposedConv : MakeGemmConv;
  return make(std::move(filter), method.arithmetic);
}

}  // namespace fcnseg::kernels
