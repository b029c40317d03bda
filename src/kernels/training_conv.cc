#include "kernels/training_conv.h"

#include <utility>

#include "kernels/conv_choice.h"
#include "kernels/filter_gradient.h"

namespace fcnseg::kernels {

ConvShape Transposed(ConvShape shape) {
  std::swap(shape.in_channels, shape.out_channels);
  shape.transposed = !shape.transposed;
  return shape;
}

bool TrainingConv::Takes(const ConvShape& shape) {
  if (shape.transposed) return HasFilterGradient(Transposed(shape));
  if (shape.groups > 1) {
    return shape.stride == 1 &&
           MethodsFor(shape, Precision::kFloat32)[0].algorithm == ConvAlgorithm::kDepthwise;
  }
  // Transposed convolutions do not dilate.
  return (shape.stride == 1 || shape.dilation == 1) && HasFilterGradient(shape);
}

void TrainingConv::Forward(const ConvShape& shape, const float* weights, const float* bias,
                           const ConvCall& call) {
  Run(shape, WeightOrder::kChannelsLast, weights, bias, call);
}

void TrainingConv::InputGradient(const ConvShape& shape, const float* weights,
                                 const ConvCall& call) {
  ConvShape back = Transposed(shape);
  if (shape.transposed || shape.stride > 1) return Forward(back, weights, nullptr, call);
  // At stride 1 that is a convolution with the taps mirrored, which Winograd can take.
  back.transposed = false;
  back.padding = shape.dilation * (shape.kernel - 1) - shape.padding;
  Run(back, WeightOrder::kReversed, weights, nullptr, call);
}

void TrainingConv::FilterGradient(const ConvShape& shape, int images, ConstFeatureView input,
                                  ConstFeatureView gradient, float* of_filter) {
  FilterGradientCall call{shape, images, input, gradient};
  if (shape.transposed) call = {Transposed(shape), images, gradient, input};
  call.of_filter = of_filter;
  kernels::FilterGradient(
      ChooseFilterGradientMethod(call.shape, call.gradient.size, images, precision_), call,
      scratch_, parallel_);
}

void TrainingConv::Run(const ConvShape& shape, WeightOrder order, const float* weights,
                       const float* bias, const ConvCall& call) {
  const Index count = Index{shape.OneGroup().in_channels} * shape.out_channels * shape.taps();
  Filter filter{.shape = shape,
                .weights = {weights, weights + count},
                .bias = std::vector<float>(shape.out_channels),
                .order = order};
  if (bias != nullptr) filter.bias.assign(bias, bias + shape.out_channels);
  const auto convolution = MakeConvolution(
      ChooseTrainingMethod(shape, call.output.size, call.images, precision_), std::move(filter));
  packed_.Reserve(convolution->PackedFloats());
  convolution->Pack(packed_.data(), parallel_);
  convolution->Run(call, packed_.data(), scratch_, parallel_);
}

}  // namespace fcnseg::kernels
