#include "models/decoders.h"

#include <fmt/format.h>

namespace fcnseg {
namespace {

constexpr Feature kImage{Graph::kInput, 1};

// Bilinear, by the exact ratio of the strides.
Value Upsample(Graph& g, Feature coarse, Feature like) {
  if (coarse.stride == like.stride) return coarse.value;
  return g.Resize(coarse.value, like.value, {.factor = coarse.stride / like.stride});
}

Feature SumOfScores(Graph& g, const Stages& stages, int finest_stride, int classes) {
  const auto score = [&](int stage, Value x) {
    return g.SetInitialization(Initialization::kZero,
                               Score(g, fmt::format("score{}", stage), x, classes));
  };
  Feature scores{score(5, stages.c5.value), stages.c5.stride};
  int stage = 5;
  for (const Feature skip : {stages.c4, stages.c3, stages.c2}) {
    // By the stride that the stage would have undilated.
    if (1 << stage == finest_stride) break;
    const Value upsampled = Upsample(g, scores, skip);
    scores = {g.Add(score(--stage, skip.value), upsampled), skip.stride};
  }
  return scores;
}

}  // namespace

void SkipFcnHead(Graph& g, const Stages& stages, int finest_stride, int classes) {
  g.AddOutput({.value = Upsample(g, SumOfScores(g, stages, finest_stride, classes), kImage)});
}

void DeconvHead(Graph& g, const Stages& stages, int classes) {
  Value x = stages.c5.value;
  int step = 0;
  const auto deconvolve = [&](int channels, int stride) {
    return g.Relu(g.ConvTranspose(fmt::format("deconv{}", ++step), x,
                                  {.channels = channels,
                                   .kernel = 3,
                                   .stride = stride,
                                   .padding = 1,
                                   .output_padding = stride - 1,
                                   .bias = true}));
  };
  const auto normalise = [&](Value y) { return g.BatchNorm(fmt::format("bn{}", step), y); };

  int stride = stages.c5.stride;
  for (const Feature skip : {stages.c4, stages.c3}) {
    x = deconvolve(g[skip.value].channels, stride / skip.stride);
    x = g.Resize(x, skip.value, {.interpolation = op::Interpolation::kNearest});
    x = normalise(g.Add(x, skip.value));
    stride = skip.stride;
  }
  for (const int channels : {64, 32, 16}) x = normalise(deconvolve(channels, 2));
  g.AddOutput({.value = g.Crop(Score(g, "classifier", x, classes), Graph::kInput)});
}

void FusionHead(Graph& g, const Stages& stages, int classes) {
  const auto hidden = [&](const char* name, Value x, int kernel) {
    op::Conv conv = SameConv(4096, kernel);
    conv.bias = true;
    return g.Apply(
        g.Relu(g.SetInitialization(Initialization::kTruncatedNormal, g.Conv(name, x, conv))),
        op::Dropout{0.15});
  };
  const auto enlarge = [&](const char* name, Value x, Value like, int channels, int stride) {
    x = g.ConvTranspose(
        name, x, {.channels = channels, .kernel = 2 * stride, .stride = stride, .bias = true});
    return g.Crop(g.SetInitialization(Initialization::kTruncatedNormal, x), like,
                  {.rule = op::CropRule::kCentred});
  };
  const auto fuse = [&](const char* name, Value x, Value skip) {
    return g.Add(enlarge(name, x, skip, g[skip].channels, 2), skip);
  };
  Value x = hidden("conv7", hidden("conv6", stages.c5.value, 7), 1);
  x = g.SetInitialization(Initialization::kTruncatedNormal, Score(g, "conv8", x, classes));
  x = fuse("deconv2", fuse("deconv1", x, stages.c4.value), stages.c3.value);
  g.AddOutput({.value = enlarge("deconv3", x, Graph::kInput, classes, 8)});
}

void UnetHead(Graph& g, const Stages& stages, int classes, bool adds_scores) {
  Feature x = stages.c5;
  const auto decode = [&](const std::string& name, Feature skip, int width) {
    Value y = g.Concat({Upsample(g, x, skip), skip.value});
    y = ConvNormRelu(g, name + ".conv1", y, SameConv(width, 3));
    x = {ConvNormRelu(g, name + ".conv2", y, SameConv(width, 3)), skip.stride};
  };
  decode("decoder4", stages.c4, 128);
  decode("decoder3", stages.c3, 64);
  decode("decoder2", stages.c2, 64);
  decode("decoder1", stages.c1, 32);
  // Scoring at half size spares the network's largest maps; bilinear scores still give smooth
  // edges.
  const Value coarse = adds_scores ? Upsample(g, SumOfScores(g, stages, 16, classes), x) : 0;
  Value scores = Score(g, "classifier", x.value, classes);
  if (adds_scores) scores = g.Add(scores, coarse);
  g.AddOutput({.value = Upsample(g, {scores, x.stride}, kImage)});
}

}  // namespace fcnseg
