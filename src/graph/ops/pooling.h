#pragma once

#include "graph/ops/definition.h"

namespace fcnseg::op {

struct MaxPool {
  int kernel = 2;
  int stride = 2;
  int padding = 0;
  bool ceil_mode = false;
  bool operator==(const MaxPool&) const = default;

  static constexpr Signature kSignature{.name = "max_pool"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"kernel", &MaxPool::kernel, 1, kMaxExtent},
                      Attribute{"stride", &MaxPool::stride, 1, kMaxExtent},
                      Attribute{"padding", &MaxPool::padding, 0, kMaxExtent},
                      Attribute{"ceil_mode", &MaxPool::ceil_mode}};
  }
  void Validate() const {
    CheckValue(2 * padding <= kernel, "padding", padding,
               "be at most half of kernel=" + FormatNumber(kernel));
  }
  static int InferChannels(std::span<const int> inputs) { return inputs[0]; }
  [[nodiscard]] Index InferLength(Axis axis) const {
    const Index span = axis.length() + Index{2} * padding - kernel;
    if (!ceil_mode) return span < 0 ? kInvalidLength : span / stride + 1;
    const Index window_count = (span + stride - 1 + stride) / stride;
    // The last window must start inside the map.
    return (window_count - 1) * stride >= axis.length() + padding ? window_count - 1 : window_count;
  }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry /*last*/) const {
    return ApplyWindow(input, kernel, stride, padding);
  }
  [[nodiscard]] std::string Describe() const { return DescribeWindow(kernel, stride, padding); }
};

// Sizes round up, and a window that overhangs the map averages what it covers.
struct AveragePool {
  int kernel = 2;
  int stride = 2;
  bool operator==(const AveragePool&) const = default;

  static constexpr Signature kSignature{.name = "average_pool"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"kernel", &AveragePool::kernel, 1, kMaxExtent},
                      Attribute{"stride", &AveragePool::stride, 1, kMaxExtent}};
  }
  static int InferChannels(std::span<const int> inputs) { return inputs[0]; }
  [[nodiscard]] Index InferLength(Axis axis) const {
    return MaxPool{.kernel = kernel, .stride = stride, .ceil_mode = true}.InferLength(axis);
  }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry /*last*/) const {
    return ApplyWindow(input, kernel, stride, 0);
  }
  [[nodiscard]] std::string Describe() const { return DescribeWindow(kernel, stride); }
};

// Averages the map down, or up, to `side` x `side` bins.
struct AdaptivePool {
  int side = 1;
  bool operator==(const AdaptivePool&) const = default;

  static constexpr Signature kSignature{.name = "adaptive_pool"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"side", &AdaptivePool::side, 1, kMaxExtent}};
  }
  static int InferChannels(std::span<const int> inputs) { return inputs[0]; }
  [[nodiscard]] Index InferLength(Axis /*axis*/) const { return side; }
  static Geometry InferGeometry(Geometry input, Geometry /*last*/) {
    return ApplyGlobalPooling(input);
  }
};

using PoolingOps = OpList<MaxPool, AveragePool, AdaptivePool>;

}  // namespace fcnseg::op
