#include "torch/executor/node_runner.h"

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/upsample_nearest2d.h>

#include <array>
#include <cmath>

namespace fcnseg {
namespace {

at::Tensor CutTo(at::Tensor map, const at::Tensor& like, const op::Crop& crop = {}) {
  for (const int axis : {2, 3}) {
    const std::int64_t from = map.size(axis);
    const std::int64_t to = like.size(axis);
    const int start = crop.Start(static_cast<int>(from), static_cast<int>(to));
    if (start + to > from) {
      const auto kept = at::arange(start, start + to, map.options().dtype(at::kLong));
      map = map.index_select(axis, kept.clamp_max(from - 1));
    } else if (from != to) {
      map = map.narrow(axis, start, to);
    }
  }
  return map;
}

// The transposed convolution along one axis of `map`, as a matrix of outputs by inputs.
at::Tensor UpsamplingMatrix(const at::Tensor& map, int axis, const op::Upsample& upsample) {
  const auto range = [&](std::int64_t count) {
    return at::arange(count, map.options().dtype(at::kDouble));
  };
  const at::Tensor centres =
      range(map.size(axis)).mul(upsample.stride).add((upsample.kernel - 1) / 2.0);
  const at::Tensor outputs = range((map.size(axis) - 1) * upsample.stride + upsample.kernel);
  const int reach = (upsample.kernel + 1) / 2;
  const at::Tensor distances = outputs.unsqueeze(1).sub(centres).abs();
  return distances.div(-reach).add(1).clamp_min(0).to(map.scalar_type());
}

// For each key, `count` draws that are true with `probability`. SplitMix64 can jump to any place in
// its stream, so the device draws them all at once.
at::Tensor Chances(const at::Tensor& keys, Value node, std::int64_t count, double probability) {
  const auto as_signed = [](std::uint64_t bits) { return static_cast<std::int64_t>(bits); };
  const std::int64_t first = std::int64_t{node} << 32;
  const at::Tensor bits = keys.unsqueeze(1).add(
      at::arange(count, keys.options()).add(first).mul(as_signed(0x9E3779B97F4A7C15)));
  for (const auto& [shift, factor] :
       {std::pair{30, 0xBF58476D1CE4E5B9}, {27, 0x94D049BB133111EB}}) {
    bits.bitwise_xor_(bits.bitwise_right_shift(shift).bitwise_and_(as_signed(~0ULL >> shift)))
        .mul_(as_signed(factor));
  }
  constexpr int kTopBits = 32;
  return bits.bitwise_right_shift(64 - kTopBits)
      .lt(std::int64_t{std::llround(std::ldexp(probability - 0.5, kTopBits))});
}

struct NodeRunner : NodeCall {
  [[nodiscard]] at::Tensor Narrow(const at::Tensor& x) const {
    return mixed ? x.to(at::kBFloat16) : x;
  }
  // For ops that sum many terms into each value, forwards or backwards.
  [[nodiscard]] at::Tensor Wide(const at::Tensor& x) const { return mixed ? x.to(at::kFloat) : x; }

  [[nodiscard]] std::optional<at::Tensor> Bias() const {
    if (variables.size() < 2) return std::nullopt;
    return Narrow(variables[1].tensor);
  }

  at::Tensor operator()(const op::Input& /*input*/) const { return {}; }

  at::Tensor operator()(const op::Conv& conv) const {
    return at::conv2d(Narrow(inputs[0]), Narrow(variables[0].tensor), Bias(), conv.stride,
                      conv.padding, conv.dilation, conv.groups);
  }

  at::Tensor operator()(const op::ConvTranspose& conv) const {
    return at::conv_transpose2d(Narrow(inputs[0]), Narrow(variables[0].tensor), Bias(), conv.stride,
                                conv.padding, conv.output_padding);
  }

  at::Tensor operator()(const op::BatchNorm& norm) const {
    const NormTensors tensors = NormTensorsOf(variables);
    const bool by_batch = NormalisesByBatch(inputs[0], tensors, training);
    if (by_batch && training && training->ranks != nullptr) {
      return SyncedBatchNorm(inputs[0], tensors, norm, *training->ranks);
    }
    return at::batch_norm(inputs[0], tensors.scale, tensors.shift, tensors.running_mean,
                          tensors.running_variance, by_batch, norm.momentum, norm.epsilon, true);
  }

  at::Tensor operator()(const op::Relu& /*relu*/) const {
    return may_overwrite_input ? inputs[0].relu_() : inputs[0].relu();
  }

  at::Tensor operator()(const op::Add& /*add*/) const {
    return may_overwrite_input ? inputs[0].add_(inputs[1]) : inputs[0].add(inputs[1]);
  }

  at::Tensor operator()(const op::Concat& /*concat*/) const {
    // One part in another layout would turn the result, and every layer after it, to NCHW.
    std::vector<at::Tensor> parts = inputs;
    for (at::Tensor& part : parts) part = Narrow(part).contiguous(at::MemoryFormat::ChannelsLast);
    return at::cat(parts, 1);
  }

  at::Tensor operator()(const op::MaxPool& pool) const {
    return at::max_pool2d(inputs[0], pool.kernel, pool.stride, pool.padding, 1, pool.ceil_mode);
  }

  at::Tensor operator()(const op::Resize& resize) const {
    const auto side = [&](int axis) {
      return resize.factor == 0 ? inputs[1].size(axis) : inputs[0].size(axis) * resize.factor;
    };
    const std::array size = {side(2), side(3)};
    const bool corners = resize.interpolation == op::Interpolation::kBilinearCorners;
    return CutTo(resize.interpolation == op::Interpolation::kNearest
                     ? at::upsample_nearest2d(inputs[0], size)
                     : at::upsample_bilinear2d(Wide(inputs[0]), size, corners),
                 inputs[1]);
  }

  at::Tensor operator()(const op::Crop& crop) const { return CutTo(inputs[0], inputs[1], crop); }

  at::Tensor operator()(const op::Dropout& dropout) const {
    const at::Tensor& x = inputs[0];
    if (!training) return x;
    const std::int64_t height = dropout.whole_channels ? 1 : x.size(2);
    const std::int64_t width = dropout.whole_channels ? 1 : x.size(3);
    const at::Tensor kept =
        Chances(training->dropout_keys, node, height * width * x.size(1), 1 - dropout.rate);
    return x.mul(ChannelsFirst(kept.view({-1, height, width, x.size(1)}))).div_(1 - dropout.rate);
  }

  // Two small matrix products, where a convolution would spend kernel^2 on each value.
  at::Tensor operator()(const op::Upsample& upsample) const {
    const at::Tensor& x = inputs[0];
    const at::Tensor tall =
        UpsamplingMatrix(x, 2, upsample).matmul(x.permute({0, 2, 3, 1}).flatten(2));
    return ChannelsFirst(
        UpsamplingMatrix(x, 3, upsample).matmul(tall.unflatten(2, {x.size(3), x.size(1)})));
  }

  at::Tensor operator()(const op::AveragePool& pool) const {
    return at::avg_pool2d(inputs[0], pool.kernel, pool.stride, 0, /*ceil_mode=*/true);
  }

  at::Tensor operator()(const op::AdaptivePool& pool) const {
    return at::adaptive_avg_pool2d(Wide(inputs[0]), {pool.side, pool.side});
  }

  at::Tensor operator()(const op::LocalResponseNorm& norm) const {
    const at::Tensor& x = inputs[0];
    const at::Tensor squares =
        at::constant_pad_nd(x.square(), {0, 0, 0, 0, norm.size / 2, norm.size / 2});
    at::Tensor sum = squares.narrow(1, 0, x.size(1));
    for (int i = 1; i < norm.size; ++i) sum = sum.add(squares.narrow(1, i, x.size(1)));
    return x.mul(sum.mul(norm.alpha / norm.size).log1p().mul(-norm.beta).exp());
  }

  at::Tensor operator()(const op::Scale& scale) const { return inputs[0].mul(scale.factor); }

  // Expanded into matrix products, which spares a tensor of pixels x codes x channels.
  at::Tensor operator()(const op::Encode& /*encode*/) const {
    const at::Tensor pixels = Wide(inputs[0]).permute({0, 2, 3, 1}).flatten(1, 2);
    const at::Tensor& codewords = variables[0].tensor;
    const at::Tensor distances = pixels.square()
                                     .sum(2, /*keepdim=*/true)
                                     .add(codewords.square().sum(1))
                                     .sub(pixels.matmul(codewords.t()), /*alpha=*/2);
    const at::Tensor shares = distances.mul(variables[1].tensor).softmax(2).transpose(1, 2);
    return shares.matmul(pixels).sub(shares.sum(2, /*keepdim=*/true).mul(codewords)).unsqueeze(2);
  }

  at::Tensor operator()(const op::MeanOfCodes& mean) const {
    return inputs[0].mean(1).reshape({-1, mean.channels, 1, 1});
  }

  at::Tensor operator()(const op::Widen& widen) const {
    at::Tensor x = inputs[0];
    for (const int axis : {2, 3}) {
      const std::int64_t far = x.size(axis) - 1 - widen.inset;
      const auto repeated = [&](std::int64_t row) {
        return x.narrow(axis, row, 1).repeat_interleave(widen.count, axis);
      };
      x = at::cat({x.slice(axis, 0, widen.inset), repeated(widen.inset),
                   x.slice(axis, widen.inset, far), repeated(far), x.slice(axis, far)},
                  axis);
    }
    return x;
  }

  at::Tensor operator()(const op::Excite& /*excite*/) const {
    return inputs[0].mul(inputs[1].sigmoid().add(1));
  }
};

}  // namespace

NormTensors NormTensorsOf(const std::vector<Network::Variable>& variables) {
  return {variables[0].tensor, variables[1].tensor, variables[2].tensor, variables[3].tensor};
}

bool NormalisesByBatch(const at::Tensor& input, const NormTensors& tensors,
                       const std::optional<TrainingPass>& training) {
  return training && tensors.scale.requires_grad() &&
         (training->ranks != nullptr || input.numel() > input.size(1));
}

at::Tensor RunNode(const Op& operation, const NodeCall& call) {
  return std::visit(NodeRunner{call}, operation);
}

}  // namespace fcnseg
