#include "models/resnet.h"

#include <fmt/format.h>

#include <algorithm>

namespace fcnseg {
namespace {

struct Block {
  std::string name;
  int width = 0;
  int stride = 1;
  int entry_dilation = 1;  // Of the convolution that strides, or would have.
  int dilation = 1;
};

Value Stem(Graph& g, ResNetKind kind) {
  const auto layer = [&](std::string_view conv, std::string_view norm, Value x, op::Conv shape) {
    return g.Relu(ConvNorm(g, InBackbone(conv), InBackbone(norm), x, shape));
  };
  if (kind == ResNetKind::kPlain) return layer("conv1", "bn1", Graph::kInput, SameConv(64, 7, 2));
  const int width = kind == ResNetKind::kV1s ? 64 : 32;
  Value x = layer("conv1.0", "conv1.1", Graph::kInput, SameConv(width, 3, 2));
  x = layer("conv1.3", "conv1.4", x, SameConv(width, 3));
  return layer("conv1.6", "conv1.7", x, SameConv(2 * width, 3));
}

Value Shortcut(Graph& g, Value x, ResNetKind kind, const Block& block, int channels) {
  if (block.stride == 1 && g[x].channels == channels) return x;
  const bool averages = kind == ResNetKind::kVd && block.stride != 1;
  return ConvNorm(g, block.name + ".downsample.0", block.name + ".downsample.1",
                  averages ? g.Apply(x, op::AveragePool{}) : x,
                  SameConv(channels, 1, averages ? 1 : block.stride));
}

Value Residual(Graph& g, Value x, const ResNetLayout& layout, const Block& block) {
  const auto layer = [&](int number, Value input, const op::Conv& conv) {
    return ConvNorm(g, fmt::format("{}.conv{}", block.name, number),
                    fmt::format("{}.bn{}", block.name, number), input, conv);
  };
  const int channels = layout.bottleneck ? 4 * block.width : block.width;
  const Value shortcut = Shortcut(g, x, layout.kind, block, channels);
  const op::Conv entry = SameConv(block.width, 3, block.stride, block.entry_dilation);
  if (layout.bottleneck) {
    x = g.Relu(layer(1, x, SameConv(block.width, 1)));
    x = g.Relu(layer(2, x, entry));
    x = layer(3, x, SameConv(channels, 1));
  } else {
    x = g.Relu(layer(1, x, entry));
    x = layer(2, x, SameConv(channels, 3, 1, block.dilation));
  }
  return g.Relu(g.Add(x, shortcut));
}

// Sets the rates of block `index` in the `nth` dilated stage, counted from 1.
void Dilate(Block& block, int nth, int index, ResNetKind kind, const Architecture& architecture) {
  if (const auto& lists = architecture.rates; !lists.empty()) {
    const std::vector<int>& rates = lists[std::min<std::size_t>(nth, lists.size()) - 1];
    block.entry_dilation = block.dilation = rates[index % rates.size()];
    return;
  }
  block.dilation = 1 << nth;
  // A stage's first convolution still sees the finer grid.
  const bool halves = index == 0 && kind != ResNetKind::kVd;
  block.entry_dilation = halves ? block.dilation / 2 : block.dilation;
}

}  // namespace

Stages ResNet(Graph& g, const ResNetLayout& layout, const Architecture& architecture) {
  const Value stem = Stem(g, layout.kind);
  Feature x{g.MaxPool(stem, {.kernel = 3, .stride = 2, .padding = 1}), 4};

  std::array<Feature, 4> stages;
  int dilated_stages = 0;
  for (int stage = 0; stage < 4; ++stage) {
    const bool strides = stage > 0 && x.stride < architecture.output_stride;
    if (strides) x.stride *= 2;
    if (stage >= 2 && (!strides || architecture.dilates_anyway())) ++dilated_stages;
    for (int index = 0; index < layout.depths[stage]; ++index) {
      Block block{.name = InBackbone(fmt::format("layer{}.{}", stage + 1, index)),
                  .width = 64 << stage,
                  .stride = strides && index == 0 ? 2 : 1};
      if (dilated_stages > 0) Dilate(block, dilated_stages, index, layout.kind, architecture);
      x.value = Residual(g, x.value, layout, block);
    }
    stages[stage] = x;
  }
  return {{stem, 2}, stages[0], stages[1], stages[2], stages[3]};
}

}  // namespace fcnseg
