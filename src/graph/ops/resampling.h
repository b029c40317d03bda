#pragma once

#include <array>

#include "graph/ops/definition.h"

namespace fcnseg::op {

// Where output pixel x lies in the input, for `ratio` input pixels to each output pixel.
enum class Interpolation : std::uint8_t {
  kNearest,          // floor(x * ratio)
  kBilinear,         // (x + 0.5) * ratio - 0.5, clamped to the map
  kBilinearCorners,  // x * (in - 1) / (out - 1)
};
constexpr std::array<std::string_view, 3> GetStoredNames(Interpolation /*tag*/) {
  return {"nearest", "bilinear", "bilinear_corners"};
}

// Resamples the first input to the size of the second.
struct Resize {
  Interpolation interpolation = Interpolation::kBilinear;
  // 0 stretches the map over the output. Otherwise it is enlarged exactly `factor` times and its
  // excess at the right and bottom is cut off, which keeps it aligned at sizes that a stride does
  // not divide.
  int factor = 0;
  bool operator==(const Resize&) const = default;

  static constexpr Signature kSignature{
      .name = "resize", .input_count = 2, .last_input_gives_size = true};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"interpolation", &Resize::interpolation},
                      Attribute{"factor", &Resize::factor, 0, kMaxExtent}};
  }
  void Validate() const {
    CheckValue(factor == 0 || interpolation != Interpolation::kBilinearCorners, "factor", factor,
               "be 0 with interpolation=bilinear_corners");
  }
  static int InferChannels(std::span<const int> inputs) { return inputs[0]; }
  [[nodiscard]] Index InferLength(Axis axis) const {
    const Index target = axis.lengths[1];
    return factor == 0 || axis.length() * factor >= target ? target : kInvalidLength;
  }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry target) const {
    const bool interpolates =
        interpolation != Interpolation::kNearest && input.stride != target.stride;
    return {target.stride, target.center,
            input.receptive_field + (interpolates ? input.stride : 0)};
  }
};

// The weight, along one axis, of tap `i` of a bilinear kernel.
[[nodiscard]] constexpr double BilinearTap(int i, int kernel) {
  const double distance = i - (kernel - 1) / 2.0;
  const int radius = (kernel + 1) / 2;
  return 1 - (distance < 0 ? -distance : distance) / radius;
}

// A transposed convolution of each channel by itself, with the fixed weights BilinearTap() and no
// padding.
struct Upsample {
  int kernel = 4;
  int stride = 2;
  bool operator==(const Upsample&) const = default;

  static constexpr Signature kSignature{.name = "upsample"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"kernel", &Upsample::kernel, 1, kMaxExtent},
                      Attribute{"stride", &Upsample::stride, 1, kMaxExtent}};
  }
  void Validate() const {
    CheckValue((kernel + 1) / 2 == stride, "kernel", kernel,
               "be 2 * stride or 2 * stride - 1 (stride=" + FormatNumber(stride) + ")");
  }
  static int InferChannels(std::span<const int> inputs) { return inputs[0]; }
  [[nodiscard]] Index InferLength(Axis axis) const { return (axis.length() - 1) * stride + kernel; }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry /*last*/) const {
    return ApplyTransposedWindow(input, kernel, stride, 0);
  }
  [[nodiscard]] std::string Describe() const { return DescribeWindow(kernel, stride); }
};

using ResamplingOps = OpList<Resize, Upsample>;

}  // namespace fcnseg::op
