#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/ops/definition.h"

// Ops that move values and compute none.
namespace fcnseg::op {

// The first node of every graph, and no other.
struct Input {
  int channels = 3;
  bool operator==(const Input&) const = default;

  static constexpr Signature kSignature{.name = "input", .input_count = 0};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"channels", &Input::channels, 1, kMaxChannels}};
  }
  [[nodiscard]] int InferChannels(std::span<const int> /*inputs*/) const { return channels; }
  static Index InferLength(Axis axis) { return axis.length(); }
  static Geometry InferGeometry(Geometry image, Geometry /*last*/) { return image; }
};

// Joins maps of one size along their channels.
struct Concat {
  bool operator==(const Concat&) const = default;

  static constexpr Signature kSignature{.name = "concat", .input_count = Signature::kVariadic};
  static constexpr auto GetAttributes() { return std::tuple{}; }
  static int InferChannels(std::span<const int> inputs) {
    return std::reduce(inputs.begin(), inputs.end());
  }
  static Index InferLength(Axis axis) { return axis.GetCommonLength(); }
  static Geometry InferGeometry(Geometry input, Geometry /*last*/) { return input; }
};

enum class CropRule : std::uint8_t {
  kInside,   // From the offset. The map must be large enough.
  kClamped,  // From the offset. The last row and column repeat where the map falls short.
  kCentred,  // From half the excess, rounded down.
};
constexpr std::array<std::string_view, 3> GetStoredNames(CropRule /*tag*/) {
  return {"inside", "clamped", "centred"};
}

// Cuts the first input to the size of the second.
struct Crop {
  int offset = 0;  // Pixels down and right.
  CropRule rule = CropRule::kInside;
  bool operator==(const Crop&) const = default;

  static constexpr Signature kSignature{
      .name = "crop", .input_count = 2, .last_input_gives_size = true};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"offset", &Crop::offset, 0, kMaxExtent},
                      Attribute{"rule", &Crop::rule}};
  }
  // The first input pixel that is kept, along an axis that is cut from `from` pixels to `to`.
  [[nodiscard]] constexpr int Start(int from, int to) const {
    return rule == CropRule::kCentred ? (from - to) / 2 : offset;
  }
  static int InferChannels(std::span<const int> inputs) { return inputs[0]; }
  [[nodiscard]] Index InferLength(Axis axis) const {
    const Index target = axis.lengths[1];
    const Index required = offset + (rule == CropRule::kClamped ? 1 : target);
    return axis.length() >= required ? target : kInvalidLength;
  }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry target) const {
    input.center =
        rule == CropRule::kCentred ? target.center : input.center + offset * input.stride;
    return input;
  }
  [[nodiscard]] std::string Describe() const {
    return rule == CropRule::kCentred ? "centred" : "at " + FormatNumber(offset);
  }
};

// Repeats the row and the column that lie `inset` pixels from each edge, `count` more times.
struct Widen {
  int inset = 0;
  int count = 0;
  bool operator==(const Widen&) const = default;

  static constexpr Signature kSignature{.name = "widen"};
  static constexpr auto GetAttributes() {
    return std::tuple{Attribute{"inset", &Widen::inset, 0, kMaxExtent},
                      Attribute{"count", &Widen::count, 0, kMaxExtent}};
  }
  // The input pixel, out of `side`, that output pixel x shows.
  [[nodiscard]] constexpr int Source(int x, int side) const {
    const int far = side - 1 - inset + count;
    return x - std::clamp(x - inset, 0, count) - std::clamp(x - far, 0, count);
  }
  static int InferChannels(std::span<const int> inputs) { return inputs[0]; }
  [[nodiscard]] Index InferLength(Axis axis) const {
    return axis.length() > Index{2} * inset ? axis.length() + Index{2} * count : kInvalidLength;
  }
  [[nodiscard]] Geometry InferGeometry(Geometry input, Geometry /*last*/) const {
    input.center -= count * input.stride;
    return input;
  }
};

using StructureOps = OpList<Input, Concat, Crop, Widen>;

}  // namespace fcnseg::op
