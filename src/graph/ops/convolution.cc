#include "graph/ops/convolution.h"

#include <cmath>
#include <utility>

namespace fcnseg::op {
namespace {

Initializer ChooseWeightInitializer(const Shape& shape, bool bias, Initialization initialization) {
  const std::int64_t fan_out = shape[0] * shape[2] * shape[3];
  const std::int64_t fan_in = shape[1] * shape[2] * shape[3];
  const auto he_normal = [](std::int64_t fan) {
    return init::Normal{std::sqrt(2.0F / static_cast<float>(fan))};
  };
  switch (initialization) {
    case Initialization::kDefault:
      if (!bias) return he_normal(fan_out);
      return init::Uniform{-1 / std::sqrt(fan_in), 1 / std::sqrt(fan_in)};
    case Initialization::kHeFanIn:
      return he_normal(fan_in);
    case Initialization::kTruncatedNormal:
      return init::Normal{.standard_deviation = 0.02F, .limit = 2};
    case Initialization::kZero:
      return init::Constant{0};
    case Initialization::kBilinear:
      return init::Bilinear{};
  }
  std::unreachable();
}

}  // namespace

std::vector<ParameterSpec> ListConvolutionParameters(const Shape& weight_shape, int channels,
                                                     bool bias, Initialization initialization) {
  const Initializer weight = ChooseWeightInitializer(weight_shape, bias, initialization);
  std::vector<ParameterSpec> parameters = {
      {"weight", ParameterRole::kFilter, weight_shape, weight}};
  if (bias) {
    parameters.push_back({"bias",
                          ParameterRole::kBias,
                          {channels},
                          initialization == Initialization::kDefault ? weight : init::Constant{0}});
  }
  return parameters;
}

}  // namespace fcnseg::op
