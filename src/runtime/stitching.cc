#include "runtime/stitching.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/machine.h"
#include "fcnseg/error.h"
#include "graph/geometry.h"
#include "kernels/resample_argmax.h"
#include "runtime/cpu_executor.h"
#include "runtime/resampling.h"

namespace fcnseg {
namespace {

// The network up to its coarse scores.
Graph CoarsePart(const Graph& graph) {
  Value scores = BeforeResampling(graph, graph.logits());
  if (graph[scores].As<op::ConvTranspose>() != nullptr) scores = graph[scores].inputs[0];
  Graph coarse = Pruned(graph, scores);
  const auto enlarges = [](const Node& node) {
    return Resamples(node) || node.As<op::ConvTranspose>() != nullptr;
  };
  if (std::ranges::any_of(coarse.nodes(), enlarges) ||
      std::isinf(InferGeometry(coarse)[coarse.logits()].receptive_field)) {
    throw Error({.cause = "this model joins maps of several strides, so it cannot be stitched",
                 .remedy = "Leave out --stitch, or use a model with the fcn32s or fcn head."});
  }
  return coarse;
}

// Executors give maps of their input's size, so the scores go in the top left corner of one.
Graph InCorner(const Graph& coarse) {
  Graph g = coarse;
  return Pruned(g, g.Crop(coarse.logits(), Graph::kInput, {.rule = op::CropRule::kClamped}));
}

class StitchingExecutor final : public Executor {
 public:
  StitchingExecutor(std::unique_ptr<Executor> network, int classes, Geometry geometry,
                    ParallelFor& parallel)
      : parallel_(parallel), classes_(classes), geometry_(geometry), network_(std::move(network)) {}

  [[nodiscard]] std::unique_ptr<Executor> Fork(ParallelFor& parallel) const override {
    return std::make_unique<StitchingExecutor>(network_->Fork(parallel), classes_, geometry_,
                                               parallel);
  }

  void Logits(ConstFeatureView input, FeatureView logits) override {
    const auto stride = static_cast<int>(geometry_.stride);
    const auto centre = static_cast<int>(std::floor(geometry_.center));
    // A spare row and column of scores on each side, so that no shift cuts into the image.
    const int margin = 2 * (std::max(centre, 0) + stride);
    FeatureMap window({input.size.width + margin, input.size.height + margin}, input.channels);
    RequireMemoryFor(window.size.area() * classes_, input.size);
    FeatureMap scores(window.size, classes_);
    for (int top = 0; top < std::min(stride, input.size.height); ++top) {
      for (int left = 0; left < std::min(stride, input.size.width); ++left) {
        Cut(input, left - centre - stride, top - centre - stride, window);
        network_->Logits(window.view(), scores.view());
        for (int y = top; y < input.size.height; y += stride) {
          for (int x = left; x < input.size.width; x += stride) {
            std::copy_n(scores.At(x / stride + 1, y / stride + 1), classes_, logits.At(x, y));
          }
        }
      }
    }
  }

  void Labels(ConstFeatureView input, View<Label> labels) override {
    RequireMemoryFor(2 * input.size.area() * classes_, input.size);
    FeatureMap logits(input.size, classes_);
    Logits(input, logits.view());
    LabelMap winners;
    kernels::ResampleArgmax(logits.view(), kernels::Sampling::Bilinear(input.size, labels.size),
                            labels, winners, parallel_);
  }

 private:
  // Zeros, which are the mean colour, lie around the input.
  static void Cut(ConstFeatureView input, int left, int top, FeatureMap& window) {
    std::ranges::fill(window.values, 0.0F);
    const int begin = std::max(left, 0);
    const int end = std::min(left + window.size.width, input.size.width);
    const int bottom = std::min(top + window.size.height, input.size.height);
    for (int y = std::max(top, 0); y < bottom && begin < end; ++y) {
      std::copy(input.At(begin, y), input.At(end, y), window.At(begin - left, y - top));
    }
  }

  ParallelFor& parallel_;
  int classes_;
  Geometry geometry_;
  std::unique_ptr<Executor> network_;
};

}  // namespace

std::unique_ptr<Executor> MakeStitchingExecutor(const Graph& graph, Weights weights,
                                                ParallelFor& parallel, Precision precision) {
  const Graph coarse = CoarsePart(graph);
  return std::make_unique<StitchingExecutor>(
      MakeCpuExecutor(InCorner(coarse), std::move(weights), parallel, precision), coarse.classes(),
      InferGeometry(coarse)[coarse.logits()], parallel);
}

}  // namespace fcnseg
