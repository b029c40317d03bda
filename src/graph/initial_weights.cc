#include "graph/initial_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.h"
#include "base/overloaded.h"
#include "base/random.h"

namespace fcnseg {
namespace {

Tensor DrawInitialValues(const Parameter& parameter, Random random) {
  const Shape& shape = parameter.shape;
  const auto generate = [&](const auto& draw_value) {
    std::vector<float> values(ElementCount(shape));
    std::ranges::generate(values, draw_value);
    return Tensor(shape, std::move(values));
  };
  return std::visit(
      Overloaded{[&](init::Constant constant) { return generate([&] { return constant.value; }); },
                 [&](init::Uniform uniform) {
                   return generate([&] {
                     return static_cast<float>(random.Uniform(uniform.low, uniform.high));
                   });
                 },
                 [&](init::Normal normal) {
                   return generate([&] {
                     float value = random.Normal();
                     while (std::abs(value) > normal.limit) value = random.Normal();
                     return normal.standard_deviation * value;
                   });
                 },
                 [&](init::Bilinear) {
                   return BilinearFilter(static_cast<int>(shape[0]), static_cast<int>(shape[2]));
                 }},
      parameter.initializer);
}

}  // namespace

Weights InitialWeights(const Graph& graph, std::uint64_t seed, Weights given) {
  for (const Parameter& parameter : Parameters(graph)) {
    if (given.contains(parameter.name)) continue;
    const Random random(seed, Purpose::kWeights, {HashOf(parameter.name)});
    given.emplace(parameter.name, DrawInitialValues(parameter, random));
  }
  return given;
}

Tensor BilinearFilter(int channels, int kernel) {
  const Shape shape = {channels, channels, kernel, kernel};
  std::vector<float> values(ElementCount(shape));
  for (Index c = 0; c < channels; ++c) {
    float* tap = &values[(c * channels + c) * kernel * kernel];
    for (int y = 0; y < kernel; ++y) {
      for (int x = 0; x < kernel; ++x) {
        *tap++ = static_cast<float>(op::BilinearTap(y, kernel) * op::BilinearTap(x, kernel));
      }
    }
  }
  return {shape, std::move(values)};
}

}  // namespace fcnseg
