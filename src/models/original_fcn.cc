#include "models/original_fcn.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "graph/geometry.h"

namespace fcnseg {
namespace {

// How many of its pixels `outer` starts before `inner`, at the same stride.
double Margin(const Graph& g, Value outer, Value inner) {
  const std::vector<Geometry> geometry = InferGeometry(g);
  return (geometry[inner].center - geometry[outer].center) / geometry[outer].stride;
}

// Brings `coarse` to the stride of `fine`. An even kernel moves pixel centres by half a pixel, so
// the kernel is odd where they already lie on those of `fine`.
Value Upsample(Graph& g, std::string name, Feature coarse, Feature fine,
               const Architecture& architecture) {
  const int stride = coarse.stride / fine.stride;
  const double margin = Margin(g, fine.value, coarse.value);
  const int kernel = margin == std::floor(margin) ? 2 * stride - 1 : 2 * stride;
  if (!architecture.learned_upsampling) {
    return g.Append(std::move(name), op::Upsample{kernel, stride}, {coarse.value});
  }
  return g.SetInitialization(Initialization::kBilinear,
                             g.ConvTranspose(std::move(name), coarse.value,
                                             {.channels = g[coarse.value].channels,
                                              .kernel = kernel,
                                              .stride = stride,
                                              .bias = architecture.upsampling_bias}));
}

int CropOffset(const Graph& g, Value outer, Value inner) {
  return static_cast<int>(Margin(g, outer, inner));
}

}  // namespace

void OriginalFcnHead(Graph& g, const Stages& stages, int finest_stride, int classes,
                     const Architecture& architecture) {
  const auto score = [&](std::string name, Value x) {
    return g.SetInitialization(
        architecture.floor_pools ? Initialization::kDefault : Initialization::kZero,
        Score(g, std::move(name), x, classes));
  };
  const struct {
    const char* upsampler;
    const char* pool;
    Feature stage;
    double at_once_scale;  // Caffe's VGG has far larger values in its early stages.
  } skips[] = {{"upscore2", "pool4", stages.c4, 1e-2},
               {"upscore_pool4", "pool3", stages.c3, 1e-4},
               {"upscore_pool3", "pool2", stages.c2, 1e-4}};

  Feature scores{score("score_fr", stages.c5.value), stages.c5.stride};
  for (const auto& skip : skips) {
    if (scores.stride == finest_stride) break;
    const Value up = Upsample(g, skip.upsampler, scores, skip.stage, architecture);
    Value fine = skip.stage.value;
    if (architecture.at_once) {
      fine = g.Append(fmt::format("scale_{}", skip.pool), op::Scale{skip.at_once_scale}, {fine});
    }
    fine = score(fmt::format("score_{}", skip.pool), fine);
    // GoogLeNet's stages can fall a pixel short, out in their padding.
    fine = g.Crop(fine, up, {CropOffset(g, fine, up), op::CropRule::kClamped});
    scores = {g.Add(up, fine), skip.stage.stride};
  }

  const std::string name =
      finest_stride == 32 ? "upscore" : fmt::format("upscore{}", finest_stride);
  const Value up = Upsample(g, name, scores, {Graph::kInput, 1}, architecture);
  op::Crop crop{CropOffset(g, up, Graph::kInput)};
  // Models with floor-mode pools were trained three pixels off, and their 32s can fall short.
  if (architecture.floor_pools) crop = {crop.offset - 3, op::CropRule::kClamped};
  g.AddOutput({.value = g.Crop(up, Graph::kInput, crop)});
}

}  // namespace fcnseg
