#pragma once

#include "graph/ops/definition.h"

namespace fcnseg::op {

// `weight`, and `bias` if the layer has one.
[[nodiscard]] std::vector<ParameterSpec> ListConvolutionParameters(const Shape& weight_shape,
                                                                   int channels, bool bias,
                                                                   Initialization initialization);

struct Conv {
  int channels = 0;
  int kernel = 1;
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  int groups = 1;
  bool bias = false;
  bool operator==(const Conv&) const = default;

  static constexpr Signature kSignature{.name = "conv"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"channels", &Conv::channels, 1, kMaxChannels},
                      Attribute{"kernel", &Conv::kernel, 1, kMaxExtent},
                      Attribute{"stride", &Conv::stride, 1, kMaxExtent},
                      Attribute{"padding", &Conv::padding, 0, kMaxExtent},
                      Attribute{"dilation", &Conv::dilation, 1, kMaxExtent},
                      Attribute{"groups", &Conv::groups, 1, kMaxChannels},
                      Attribute{"bias", &Conv::bias}};
  }
  // The input pixels from the first tap to the last.
  [[nodiscard]] int extent() const { return dilation * (kernel - 1) + 1; }

  [[nodiscard]] int InferChannels(std::span<const int> inputs) const {
    CheckValue(inputs[0] % groups == 0 && channels % groups == 0, "groups", groups,
               "divide the " + FormatNumber(inputs[0]) + " input and " + FormatNumber(channels) +
                   " output channels");
    return channels;
  }
  [[nodiscard]] Index InferLength(Axis axis) const {
    const Index span = axis.length() + Index{2} * padding - extent();
    return span < 0 ? kInvalidLength : span / stride + 1;
  }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry /*last*/) const {
    return ApplyWindow(input, extent(), stride, padding);
  }
  [[nodiscard]] std::vector<ParameterSpec> ListParameters(int input_channels,
                                                          Initialization initialization) const {
    return ListConvolutionParameters({channels, input_channels / groups, kernel, kernel}, channels,
                                     bias, initialization);
  }
  static Index CountMultiplyAdds(Index /*input_pixels*/, Index output_pixels, Index weights) {
    return output_pixels * weights;
  }
  [[nodiscard]] std::string Describe() const {
    return DescribeWindow(kernel, stride, padding, dilation, groups);
  }
};

struct ConvTranspose {
  int channels = 0;
  int kernel = 1;
  int stride = 1;
  int padding = 0;
  int output_padding = 0;
  bool bias = false;
  bool operator==(const ConvTranspose&) const = default;

  static constexpr Signature kSignature{.name = "conv_transpose"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"channels", &ConvTranspose::channels, 1, kMaxChannels},
                      Attribute{"kernel", &ConvTranspose::kernel, 1, kMaxExtent},
                      Attribute{"stride", &ConvTranspose::stride, 1, kMaxExtent},
                      Attribute{"padding", &ConvTranspose::padding, 0, kMaxExtent},
                      Attribute{"output_padding", &ConvTranspose::output_padding, 0, kMaxExtent},
                      Attribute{"bias", &ConvTranspose::bias}};
  }
  void Validate() const {
    CheckValue(output_padding < stride, "output_padding", output_padding,
               "be less than stride=" + FormatNumber(stride));
  }
  [[nodiscard]] int InferChannels(std::span<const int> /*inputs*/) const { return channels; }
  [[nodiscard]] Index InferLength(Axis axis) const {
    return (axis.length() - 1) * stride - Index{2} * padding + kernel + output_padding;
  }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry /*last*/) const {
    return ApplyTransposedWindow(input, kernel, stride, padding);
  }
  [[nodiscard]] std::vector<ParameterSpec> ListParameters(int input_channels,
                                                          Initialization initialization) const {
    return ListConvolutionParameters({input_channels, channels, kernel, kernel}, channels, bias,
                                     initialization);
  }
  static Index CountMultiplyAdds(Index input_pixels, Index /*output_pixels*/, Index weights) {
    return input_pixels * weights;
  }
  [[nodiscard]] std::string Describe() const { return DescribeWindow(kernel, stride, padding); }
};

using ConvolutionOps = OpList<Conv, ConvTranspose>;

}  // namespace fcnseg::op
