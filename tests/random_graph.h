#pragma once

#include <fmt/format.h>

#include "base/random.h"
#include "graph/graph.h"

namespace fcnseg::testing {

// Grows a tangle of branches, reused values and concatenations, which no real network has but the
// planner must get right. Every value kept has 16 channels and the input's size.
inline Graph RandomGraph(Random& random) {
  Graph g(16);
  std::vector<Value> values = {Graph::kInput};
  const auto any = [&] {
    const int last = static_cast<int>(values.size()) - 1;
    return values[random.Chance(0.5) ? last : random.Between(0, last)];
  };
  const auto name = [&] { return fmt::format("n{}", g.size()); };
  const auto grow = [&](int kind, Value x) {
    const auto interpolation = static_cast<op::Interpolation>(random.Between(0, 2));
    switch (kind) {
      case 0:
        return g.Conv(name(), x, {16, 3, 1, 2, 2, random.Chance(0.2) ? 4 : 1, random.Chance(0.5)});
      case 1:
        return g.BatchNorm(name(), x);
      case 2:
        return g.Relu(x);
      case 3:
      case 4:
        return g.Add(x, any());
      case 5:
        x = g.Concat({x, any(), any()});
        return g.Conv(name(), random.Chance(0.3) ? g.Concat({x, any()}) : x, {.channels = 16});
      case 6:
        return g.Resize(g.MaxPool(x, {3, 2, 1, random.Chance(0.5)}), x, {interpolation});
      case 7:
        return g.Resize(g.Apply(x, op::AdaptivePool{random.Between(1, 6)}), x, {interpolation});
      case 8:
        return g.Crop(g.Apply(g.Apply(x, op::AveragePool{}), op::Upsample{random.Between(3, 4), 2}),
                      x, {random.Between(0, 2), op::CropRule::kClamped});
      case 9:
        return g.Crop(g.Apply(x, op::Upsample{}), x, {.rule = op::CropRule::kCentred});
      case 10:
        return g.Apply(g.Apply(x, op::Scale{-1.5}), op::LocalResponseNorm{5, 2, 0.75});
      case 11: {
        const Value codes = g.Relu(g.BatchNorm(name() + "n", g.Append(name(), op::Encode{3}, {x})));
        return g.Append("", op::Excite{}, {any(), g.Apply(codes, op::MeanOfCodes{16})});
      }
      case 13:
        return g.Crop(g.Apply(x, op::Widen{0, 2}), x, {random.Between(0, 4)});
      case 12:
        return g.Conv(name(), x, {16, 3, 1, 2, 2, 16});
      default:
        return g.Crop(g.ConvTranspose(name(), x, {16, 3, 2, 0, 1, true}), x, {1});
    }
  };
  for (int i = 0; i < 14; ++i) values.push_back(grow(random.Between(0, 14), any()));
  g.AddOutput({values.back()});
  return g;
}

}  // namespace fcnseg::testing
