#include "interop/onnx_resolution.h"

#include <cmath>

namespace fcnseg {
namespace {

using Name = OnnxBuilder::Name;
using Rule = WorkingResolution::Rule;

// The least that makes `value` a whole number of parts, if any small one does.
std::int64_t DenominatorOf(double value) {
  constexpr int kMost = 10'000;
  int denominator = 1;
  while (denominator < kMost && std::abs(std::remainder(value * denominator, 1)) > 1e-9)
    ++denominator;
  return denominator;
}

// WorkingResolution::For in integers, since some engines run all floats at a lower precision.
Name WorkingSize(OnnxBuilder& b, const Name& size, const WorkingResolution& resolution) {
  const int aspect = resolution.rule == Rule::kShortSide ? WorkingResolution::kMaxAspect : 1;
  const std::int64_t parts = DenominatorOf(resolution.value);
  const Name above = b.Scalar(aspect * std::llround(resolution.value * static_cast<double>(parts)));
  Name below = b.Scalar(parts);
  if (resolution.rule != Rule::kScale) {
    const Name shorter = b.Op("Mul", {b.Op("ReduceMin", {size}), b.Scalar(aspect)});
    below = b.Op("Mul", {below, b.Op("Max", {b.Op("ReduceMax", {size}), shorter})});
  }
  const Name twice = b.Op("Mul", {b.Op("Mul", {size, above}), b.Scalar(2)});
  const Name rounded =
      b.Op("Div", {b.Op("Add", {twice, below}), b.Op("Mul", {below, b.Scalar(2)})});
  return b.Op("Max", {resolution.enlarges ? rounded : b.Op("Min", {rounded, size}), b.Scalar(1)});
}

// ONNX's Resize cannot average areas. Measured in 1 / `to` of an input pixel, output o covers
// [o * from, (o + 1) * from): gather the few inputs that it can touch, and weigh each by its
// overlap.
Name ShrinkByArea(OnnxBuilder& b, const Name& images, int axis, const Name& size) {
  const Name which = b.List({axis - 2});
  const Name from = b.Op("Gather", {b.SizeOf(images), which});
  const Name to = b.Op("Min", {b.Op("Gather", {size, which}), from});
  const Name one = b.Scalar(1);
  const Name taps = b.Op("Add", {b.Op("Div", {b.Op("Sub", {from, one}), to}), b.Scalar(2)});

  // These are taps x outputs.
  const Name begin = b.Op("Mul", {b.Range(to), from});
  const Name input =
      b.Op("Add", {b.Op("Div", {begin, to}), b.Op("Unsqueeze", {b.Range(taps), b.List({1})})});
  const Name input_begin = b.Op("Mul", {input, to});
  const Name overlap =
      b.Op("Sub", {b.Op("Min", {b.Op("Add", {begin, from}), b.Op("Add", {input_begin, to})}),
                   b.Op("Max", {begin, input_begin})});
  Name weights = b.Op("Div", {b.ToFloat(b.Op("Max", {overlap, b.Scalar(0)})), b.ToFloat(from)});
  if (axis == 2) weights = b.Op("Unsqueeze", {weights, b.List({2})});

  const Name inside = b.Op("Min", {input, b.Op("Sub", {from, one})});
  const Name gathered = b.Op("Gather", {images, inside}, {{"axis", axis}});
  return b.Op("ReduceSum", {b.Op("Mul", {gathered, weights}), b.List({axis})}, {{"keepdims", 0}});
}

}  // namespace

Name ToWorkingResolution(OnnxBuilder& b, const Name& images, const WorkingResolution& resolution) {
  // Whichever of the two does not apply changes nothing.
  const Name size = WorkingSize(b, b.SizeOf(images), resolution);
  return b.ResizeTo(ShrinkByArea(b, ShrinkByArea(b, images, 2, size), 3, size), size);
}

}  // namespace fcnseg
