#pragma once

#include "graph/ops/definition.h"

namespace fcnseg::op {

struct BatchNorm {
  double epsilon = 1e-5;
  double momentum = 0.1;  // The weight of the new statistic.
  bool operator==(const BatchNorm&) const = default;

  static constexpr Signature kSignature{.name = "batch_norm", .elementwise = true};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"epsilon", &BatchNorm::epsilon},
                      Attribute{"momentum", &BatchNorm::momentum, 0, 1}};
  }
  void Validate() const { CheckValue(epsilon > 0, "epsilon", epsilon, "be positive"); }
  static std::vector<ParameterSpec> ListParameters(int channels, Initialization /*unused*/) {
    return {{"weight", ParameterRole::kNormScale, {channels}, init::Constant{1}},
            {"bias", ParameterRole::kNormShift, {channels}, init::Constant{0}},
            {"running_mean", ParameterRole::kMean, {channels}, init::Constant{0}},
            {"running_var", ParameterRole::kVariance, {channels}, init::Constant{1}}};
  }
  // Prediction folds it into a convolution.
  static Index CountMultiplyAdds(Index /*input_pixels*/, Index /*output_pixels*/,
                                 Index /*weights*/) {
    return 0;
  }
};

// x / (1 + alpha * s / size)^beta, for the sum s of the squares of the `size` channels around x.
struct LocalResponseNorm {
  int size = 5;
  double alpha = 1e-4;
  double beta = 0.75;
  bool operator==(const LocalResponseNorm&) const = default;

  static constexpr Signature kSignature{.name = "local_response_norm", .elementwise = true};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"size", &LocalResponseNorm::size, 1, kMaxExtent},
                      Attribute{"alpha", &LocalResponseNorm::alpha, 0},
                      Attribute{"beta", &LocalResponseNorm::beta}};
  }
  void Validate() const { CheckValue(size % 2 == 1, "size", size, "be odd"); }
};

using NormalizationOps = OpList<BatchNorm, LocalResponseNorm>;

}  // namespace fcnseg::op
