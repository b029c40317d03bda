#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "base/numeric.h"

// What an op's definition consists of. Model files store ops, so an op's meaning never changes.
// Attributes apply to both axes, and each op computes what its namesake in PyTorch does.
namespace fcnseg {

using Shape = std::vector<std::int64_t>;

// Where a map lies on the image, in the image's pixels along either axis. Pixel u of the map is
// centered at `center` + u * `stride`, and depends on the `receptive_field` pixels around that.
struct Geometry {
  double stride = 1;
  double center = 0;
  double receptive_field = 1;  // Infinite once the whole image is pooled.
};

enum class ParameterRole : std::uint8_t {
  kFilter,
  kBias,
  kNormScale,
  kNormShift,
  kMean,
  kVariance,
  kCodewords,
  kCodeScale
};

// How a model asks for a convolution's weights to be initialized. Except with kDefault, its bias
// starts at zero.
enum class Initialization : std::uint8_t {
  kDefault,          // He's rule by fan-out if it has no bias, and otherwise PyTorch's default.
  kHeFanIn,          // For deep stacks without batch normalization.
  kTruncatedNormal,  // A standard deviation of 0.02, cut at twice that.
  kZero,
  kBilinear,  // Upsamples each channel by itself.
};

// The distributions of initial values.
namespace init {
struct Constant {
  float value = 0;
};
struct Uniform {
  double low = 0;
  double high = 0;
};
struct Normal {
  float standard_deviation = 0;
  float limit = std::numeric_limits<float>::infinity();  // In standard deviations.
};
struct Bilinear {};
}  // namespace init
using Initializer = std::variant<init::Constant, init::Uniform, init::Normal, init::Bilinear>;

}  // namespace fcnseg

namespace fcnseg::op {

// Far above any real network, and low enough that sizes made from them cannot overflow.
inline constexpr int kMaxChannels = 1 << 16;
inline constexpr int kMaxExtent = 1 << 10;

struct Signature {
  static constexpr int kVariadic = -1;

  std::string_view name;  // As model files store it.
  int input_count = 1;
  bool last_input_gives_size = false;  // Its values are not read.
  // Its inputs and its output have one size, channel count and geometry.
  bool elementwise = false;
};

// A member that model files store, with its inclusive range.
template <typename Op, typename T>
struct Attribute {
  const char* name;
  T Op::* member;
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
};
template <typename Op, typename T, typename... Bounds>
Attribute(const char*, T Op::*, Bounds...) -> Attribute<Op, T>;

// The length of an output that its inputs cannot give.
inline constexpr Index kInvalidLength = 0;

// A node's inputs along one axis.
struct Axis {
  std::span<const Index> lengths;
  bool is_horizontal = false;
  int input_channels = 0;  // Of the first input.

  [[nodiscard]] Index length() const { return lengths[0]; }
  // kInvalidLength if the inputs differ.
  [[nodiscard]] Index GetCommonLength() const;
};

// Throws std::invalid_argument if the inputs differ.
[[nodiscard]] int GetCommonChannels(std::span<const int> inputs);

struct ParameterSpec {
  std::string_view suffix;  // Names and layouts are PyTorch's.
  ParameterRole role = ParameterRole::kFilter;
  Shape shape;
  Initializer initializer;
};

// An op that is not elementwise. InferGeometry takes that of the first input, with the widest
// receptive field of all, and that of the last.
template <typename T>
concept InfersShape = requires(const T op, std::span<const int> channels, Axis axis, Geometry g) {
  { op.InferChannels(channels) } -> std::same_as<int>;
  { op.InferLength(axis) } -> std::same_as<Index>;
  { op.InferGeometry(g, g) } -> std::same_as<Geometry>;
};

// CountMultiplyAdds takes the pixel counts of the first input and of the output, and the element
// count of the first parameter.
template <typename T>
concept HasParameters = requires(const T op, int input_channels, Index count) {
  {
    op.ListParameters(input_channels, Initialization::kDefault)
  } -> std::same_as<std::vector<ParameterSpec>>;
  { op.CountMultiplyAdds(count, count, count) } -> std::same_as<Index>;
};

// An op may also have `void Validate() const`, for rules that join attributes, and
// `std::string Describe() const`, for `fcnseg info`.
template <typename T>
concept Definition = std::equality_comparable<T> && requires { T::GetAttributes(); } &&
                     (T::kSignature.elementwise != InfersShape<T>);

template <Definition... Ops>
using OpList = std::tuple<Ops...>;

// Unless `condition` holds, throws std::invalid_argument: "<name>=<value> must <requirement>".
void CheckValue(bool condition, std::string_view name, double value, std::string_view requirement);

// As in "3x3 s2 p1", without default values.
[[nodiscard]] std::string DescribeWindow(int kernel, int stride, int padding = 0, int dilation = 1,
                                         int groups = 1);

// The shortest text that gives `value` back.
[[nodiscard]] std::string FormatNumber(double value);

// After a window of `extent` pixels that moves by `stride`.
[[nodiscard]] constexpr Geometry ApplyWindow(Geometry input, int extent, int stride, int padding) {
  return {input.stride * stride, input.center + ((extent - 1) / 2.0 - padding) * input.stride,
          input.receptive_field + (extent - 1) * input.stride};
}

[[nodiscard]] constexpr Geometry ApplyTransposedWindow(Geometry input, int kernel, int stride,
                                                       int padding) {
  const double output_stride = input.stride / stride;
  return {output_stride, input.center - ((kernel - 1) / 2.0 - padding) * output_stride,
          input.receptive_field + (CeilDiv(kernel, stride) - 1) * input.stride};
}

[[nodiscard]] constexpr Geometry ApplyGlobalPooling(Geometry input) {
  return {input.stride, input.center, std::numeric_limits<double>::infinity()};
}

}  // namespace fcnseg::op
