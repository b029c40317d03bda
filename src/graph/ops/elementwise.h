#pragma once

#include "graph/ops/definition.h"

namespace fcnseg::op {

struct Relu {
  bool operator==(const Relu&) const = default;

  static constexpr Signature kSignature{.name = "relu", .elementwise = true};
  static constexpr auto GetAttributes() { return std::tuple{}; }
};

struct Add {
  bool operator==(const Add&) const = default;

  static constexpr Signature kSignature{.name = "add", .input_count = 2, .elementwise = true};
  static constexpr auto GetAttributes() { return std::tuple{}; }
};

struct Scale {
  double factor = 1;
  bool operator==(const Scale&) const = default;

  static constexpr Signature kSignature{.name = "scale", .elementwise = true};
  static constexpr auto GetAttributes() { return std::tuple{Attribute{"factor", &Scale::factor}}; }
  [[nodiscard]] std::string Describe() const { return FormatNumber(factor); }
};

// Zeroes values at random in training, and does nothing in prediction.
struct Dropout {
  double rate = 0.1;
  bool whole_channels = false;
  bool operator==(const Dropout&) const = default;

  static constexpr Signature kSignature{.name = "dropout", .elementwise = true};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"rate", &Dropout::rate, 0, 1},
                      Attribute{"whole_channels", &Dropout::whole_channels}};
  }
  void Validate() const { CheckValue(rate < 1, "rate", rate, "be less than 1"); }
  [[nodiscard]] std::string Describe() const { return FormatNumber(rate); }
};

using ElementwiseOps = OpList<Relu, Add, Scale, Dropout>;

}  // namespace fcnseg::op
