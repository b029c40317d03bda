#include "models/plain_backbones.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace fcnseg {
namespace {

constexpr int kFcnPadding = 100;
constexpr op::MaxPool kOverlappingPool{.kernel = 3, .stride = 2, .ceil_mode = true};

// The two hidden layers of a classifier, whose first read a map of `side` x `side`.
Value FullyConnected(Graph& g, Value x, int side, const Architecture& architecture) {
  const op::Dropout dropout{0.5, architecture.channel_dropout};
  x = g.Apply(ConvRelu(g, InBackbone("fc6"), x, {.channels = 4096, .kernel = side}), dropout);
  return g.Apply(ConvRelu(g, InBackbone("fc7"), x, {.channels = 4096}), dropout);
}

struct InceptionWidths {
  int one, three_reduce, three, five_reduce, five, pool;
};

Value Inception(Graph& g, std::string_view name, Value x, const InceptionWidths& widths) {
  const auto layer = [&](std::string_view part, Value input, int channels, int kernel) {
    return ConvRelu(g, InBackbone(fmt::format("inception_{}/{}", name, part)), input,
                    SameConv(channels, kernel));
  };
  return g.Concat({
      layer("1x1", x, widths.one, 1),
      layer("3x3", layer("3x3_reduce", x, widths.three_reduce, 1), widths.three, 3),
      layer("5x5", layer("5x5_reduce", x, widths.five_reduce, 1), widths.five, 5),
      layer("pool_proj", g.MaxPool(x, {.kernel = 3, .stride = 1, .padding = 1}), widths.pool, 1),
  });
}

}  // namespace

Stages Vgg(Graph& g, int depth, VggUse use, const Architecture& architecture) {
  std::array<Feature, 5> pools;
  Value x = Graph::kInput;
  for (int group = 1; group <= 5; ++group) {
    const int layers = group <= 2 ? 2 : (depth - 7) / 3;
    for (int layer = 1; layer <= layers; ++layer) {
      op::Conv conv = SameConv(std::min(32 << group, 512), 3);
      conv.bias = true;
      if (x == Graph::kInput && use == VggUse::kOriginalFcn) conv.padding = kFcnPadding;
      const std::string name = InBackbone(fmt::format("conv{}_{}", group, layer));
      x = g.SetInitialization(Initialization::kHeFanIn, g.Conv(name, x, conv));
      if (use == VggUse::kFusion && group == 5 && layer == 3) break;
      x = g.Relu(x);
    }
    x = use == VggUse::kFusion && group < 5
            ? g.Apply(x, op::AveragePool{})
            : g.MaxPool(x, {.ceil_mode = !architecture.floor_pools});
    pools[group - 1] = {x, 1 << group};
  }
  if (use == VggUse::kOriginalFcn) pools[4].value = FullyConnected(g, x, 7, architecture);
  return {pools[0], pools[1], pools[2], pools[3], pools[4]};
}

Stages AlexNet(Graph& g, const Architecture& architecture) {
  const auto layer = [&](int number, Value x, op::Conv conv, int groups = 1) {
    conv.groups = groups;
    return ConvRelu(g, InBackbone(fmt::format("conv{}", number)), x, conv);
  };
  const auto pool_and_normalise = [&](Value x) {
    return g.Apply(g.MaxPool(x, kOverlappingPool), op::LocalResponseNorm{});
  };
  const Value conv1 =
      layer(1, Graph::kInput, {.channels = 96, .kernel = 11, .stride = 4, .padding = kFcnPadding});
  const Value norm1 = pool_and_normalise(conv1);
  const Value norm2 = pool_and_normalise(layer(2, norm1, SameConv(256, 5), 2));
  Value x = layer(3, norm2, SameConv(384, 3));
  x = layer(4, x, SameConv(384, 3), 2);
  x = layer(5, x, SameConv(256, 3), 2);
  x = FullyConnected(g, g.MaxPool(x, kOverlappingPool), 6, architecture);
  return {{conv1, 4}, {conv1, 4}, {norm1, 8}, {norm2, 16}, {x, 32}};
}

Stages GoogLeNet(Graph& g, const Architecture& architecture) {
  // With no wide unpadded layer to feed, one more cell of the last stage is padding enough.
  op::Conv first = SameConv(64, 7, 2);
  first.padding += 32;
  const Value c1 = ConvRelu(g, InBackbone("conv1/7x7_s2"), Graph::kInput, first);

  Value x = g.Apply(g.MaxPool(c1, kOverlappingPool), op::LocalResponseNorm{});
  x = ConvRelu(g, InBackbone("conv2/3x3_reduce"), x, SameConv(64, 1));
  x = ConvRelu(g, InBackbone("conv2/3x3"), x, SameConv(192, 3));
  const Value c2 = g.Apply(x, op::LocalResponseNorm{});

  x = Inception(g, "3a", g.MaxPool(c2, kOverlappingPool), {64, 96, 128, 16, 32, 32});
  const Value c3 = Inception(g, "3b", x, {128, 128, 192, 32, 96, 64});

  x = Inception(g, "4a", g.MaxPool(c3, kOverlappingPool), {192, 96, 208, 16, 48, 64});
  x = Inception(g, "4b", x, {160, 112, 224, 24, 64, 64});
  x = Inception(g, "4c", x, {128, 128, 256, 24, 64, 64});
  x = Inception(g, "4d", x, {112, 144, 288, 32, 64, 64});
  const Value c4 = Inception(g, "4e", x, {256, 160, 320, 32, 128, 128});

  x = Inception(g, "5a", g.MaxPool(c4, kOverlappingPool), {256, 160, 320, 32, 128, 128});
  x = Inception(g, "5b", x, {384, 192, 384, 48, 128, 128});
  const Value c5 = g.Apply(x, op::Dropout{0.4, architecture.channel_dropout});
  return {{c1, 2}, {c2, 4}, {c3, 8}, {c4, 16}, {c5, 32}};
}

}  // namespace fcnseg
