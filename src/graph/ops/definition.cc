#include "graph/ops/definition.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

namespace fcnseg::op {

Index Axis::GetCommonLength() const {
  return std::ranges::count(lengths, length()) == std::ssize(lengths) ? length() : kInvalidLength;
}

int GetCommonChannels(std::span<const int> inputs) {
  if (std::ranges::count(inputs, inputs[0]) == std::ssize(inputs)) return inputs[0];
  throw std::invalid_argument(fmt::format("input channels {} must be equal", inputs));
}

void CheckValue(bool condition, std::string_view name, double value, std::string_view requirement) {
  if (condition) return;
  throw std::invalid_argument(fmt::format("{}={} must {}", name, value, requirement));
}

std::string DescribeWindow(int kernel, int stride, int padding, int dilation, int groups) {
  std::string text = fmt::format("{0}x{0}", kernel);
  if (stride != 1) text += fmt::format(" s{}", stride);
  if (padding != 0) text += fmt::format(" p{}", padding);
  if (dilation != 1) text += fmt::format(" d{}", dilation);
  if (groups != 1) text += fmt::format(" g{}", groups);
  return text;
}

std::string FormatNumber(double value) { return fmt::to_string(value); }

}  // namespace fcnseg::op
