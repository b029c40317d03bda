#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "graph/graph.h"

// What backbones and heads have in common.
namespace fcnseg {

// A map with one pixel for every `stride` of the image's: rounded up, unless the image is padded.
struct Feature {
  Value value = 0;
  int stride = 1;
};

// A backbone's five stages, from fine to coarse: strides 2, 4, 8, 16 and 32, unless dilated.
struct Stages {
  Feature c1, c2, c3, c4, c5;
};

// Starts the name of every backbone parameter.
inline constexpr std::string_view kBackbonePrefix = "backbone.";

[[nodiscard]] inline std::string InBackbone(std::string_view name) {
  return std::string(kBackbonePrefix).append(name);
}

// A bias-free convolution, padded so that it keeps the map's size at stride 1.
[[nodiscard]] inline op::Conv SameConv(int channels, int kernel, int stride = 1, int dilation = 1) {
  return {.channels = channels,
          .kernel = kernel,
          .stride = stride,
          .padding = dilation * (kernel - 1) / 2,
          .dilation = dilation};
}

inline Value ConvNorm(Graph& g, std::string conv_name, std::string norm_name, Value x,
                      const op::Conv& conv) {
  return g.BatchNorm(std::move(norm_name), g.Conv(std::move(conv_name), x, conv));
}

// Named as the first two layers of a PyTorch Sequential.
inline Value ConvNormRelu(Graph& g, const std::string& name, Value x, const op::Conv& conv) {
  return g.Relu(ConvNorm(g, name + ".0", name + ".1", x, conv));
}

// A biased convolution and its ReLU, as networks had them before normalisation.
inline Value ConvRelu(Graph& g, std::string name, Value x, op::Conv conv) {
  conv.bias = true;
  return g.Relu(g.SetInitialization(Initialization::kHeFanIn, g.Conv(std::move(name), x, conv)));
}

// A score for each class at each pixel.
inline Value Score(Graph& g, std::string name, Value x, int classes) {
  return g.Conv(std::move(name), x, {.channels = classes, .bias = true});
}

}  // namespace fcnseg
