#pragma once

#include <cmath>

#include "graph/ops/definition.h"

// EncNet's context encoding module (Zhang et al., CVPR 2018).
namespace fcnseg::op {

// Pixel x belongs to codeword c[j] by the softmax over j of scale[j] * |x - c[j]|^2, and adds that
// share of x - c[j] to sum j. The sums are the output's channels, in one row with a column for each
// input channel.
struct Encode {
  int codes = 32;
  bool operator==(const Encode&) const = default;

  static constexpr Signature kSignature{.name = "encode"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"codes", &Encode::codes, 1, kMaxChannels}};
  }
  [[nodiscard]] int InferChannels(std::span<const int> /*inputs*/) const { return codes; }
  static Index InferLength(Axis axis) { return axis.is_horizontal ? axis.input_channels : 1; }
  static Geometry InferGeometry(Geometry input, Geometry /*last*/) {
    return ApplyGlobalPooling(input);
  }
  [[nodiscard]] std::vector<ParameterSpec> ListParameters(int input_channels,
                                                          Initialization /*unused*/) const {
    const double bound = 1 / std::sqrt(Index{codes} * input_channels);
    return {{"codewords",
             ParameterRole::kCodewords,
             {codes, input_channels},
             init::Uniform{-bound, bound}},
            {"scale", ParameterRole::kCodeScale, {codes}, init::Uniform{-1, 0}}};
  }
  // Once for the distances, and once for the sums.
  static Index CountMultiplyAdds(Index input_pixels, Index /*output_pixels*/, Index weights) {
    return 2 * input_pixels * weights;
  }
};

// Turns one row of `channels` pixels into one pixel: channel i is the mean of pixel i.
struct MeanOfCodes {
  int channels = 0;
  bool operator==(const MeanOfCodes&) const = default;

  static constexpr Signature kSignature{.name = "mean_of_codes"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"channels", &MeanOfCodes::channels, 1, kMaxChannels}};
  }
  [[nodiscard]] int InferChannels(std::span<const int> /*inputs*/) const { return channels; }
  [[nodiscard]] Index InferLength(Axis axis) const {
    return axis.length() == (axis.is_horizontal ? channels : 1) ? 1 : kInvalidLength;
  }
  static Geometry InferGeometry(Geometry input, Geometry /*last*/) { return input; }
};

// x + x * sigmoid(gate), for a map x and a gate of one pixel.
struct Excite {
  bool operator==(const Excite&) const = default;

  static constexpr Signature kSignature{.name = "excite", .input_count = 2};
  static constexpr auto GetAttributes() { return std::tuple{}; }
  static int InferChannels(std::span<const int> inputs) { return GetCommonChannels(inputs); }
  static Index InferLength(Axis axis) {
    return axis.lengths[1] == 1 ? axis.length() : kInvalidLength;
  }
  static Geometry InferGeometry(Geometry input, Geometry /*last*/) { return input; }
};

using EncodingOps = OpList<Encode, MeanOfCodes, Excite>;

}  // namespace fcnseg::op
