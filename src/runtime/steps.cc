#include "runtime/steps.h"

#include <cmath>
#include <concepts>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernels/encoding.h"
#include "kernels/pixelwise.h"
#include "kernels/pooling.h"
#include "runtime/folding.h"
#include "runtime/resampling.h"

namespace fcnseg {
namespace {

template <typename T, typename... Types>
concept OneOf = (std::same_as<T, Types> || ...);

ConstFeatureView AddendOf(const Workspace& work, const Layer& layer) {
  return layer.addend ? work.Read(*layer.addend) : ConstFeatureView{};
}

// Each step holds a copy of this, and so reads the input afresh in every run.
struct StepMaker {
  Workspace& work;
  const Layer& layer;
  const Node& node = work.graph[layer.node];
  FeatureView out = work.views[layer.output];

  [[nodiscard]] ConstFeatureView In(int which = 0) const { return work.Read(node.inputs[which]); }

  [[nodiscard]] Affine Uniform(double factor) const {
    return {std::vector(node.channels, static_cast<float>(factor)),
            std::vector<float>(node.channels)};
  }

  void Combine(const Affine& affine) const {
    kernels::Combine({.input = In(),
                      .output = out,
                      .scale = affine.scale.empty() ? nullptr : affine.scale.data(),
                      .shift = affine.shift.data(),
                      .addend = node.As<op::Add>() != nullptr ? In(1) : AddendOf(work, layer),
                      .relu = layer.relu || node.As<op::Relu>() != nullptr},
                     work.parallel);
  }
  [[nodiscard]] Step Combining(Affine affine) const {
    return [*this, affine = std::move(affine)] { Combine(affine); };
  }

  Step operator()(const op::Relu& /*relu*/) const { return Combining({}); }
  Step operator()(const op::Add& /*add*/) const { return Combining({}); }
  Step operator()(const op::Scale& scale) const { return Combining(Uniform(scale.factor)); }
  Step operator()(const op::BatchNorm& /*norm*/) const {
    return Combining(FoldNorm(work.graph, work.weights, layer.node));
  }

  Step operator()(const op::Excite& /*excite*/) const {
    return [*this, affine = Uniform(1)]() mutable {
      for (int c = 0; c < node.channels; ++c) {
        affine.scale[c] = 1 + 1 / (1 + std::exp(-In(1).data[c]));
      }
      Combine(affine);
    };
  }

  // Copies only the parts that the plan could not put in place.
  Step operator()(const op::Concat& /*concat*/) const {
    return [*this] {
      for (int part = 0, channel = 0; part < std::ssize(node.inputs); ++part) {
        const FeatureView slice = out.Slice(channel, In(part).channels);
        if (In(part).data != slice.data) {
          kernels::Combine({.input = In(part), .output = slice}, work.parallel);
        }
        channel += slice.channels;
      }
    };
  }

  Step operator()(const op::MaxPool& pool) const {
    return [*this, pool] {
      kernels::MaxPool(In(), {pool.kernel, pool.stride, pool.padding}, out, work.parallel);
    };
  }
  Step operator()(const op::AveragePool& pool) const {
    return [*this, pool] {
      kernels::AveragePool(In(), {pool.kernel, pool.stride}, out, work.parallel);
    };
  }
  Step operator()(const op::AdaptivePool& /*pool*/) const {
    return [*this] { kernels::AdaptivePool(In(), out, work.parallel); };
  }

  Step operator()(const op::LocalResponseNorm& norm) const {
    const kernels::ResponseNorm response{norm.size, static_cast<float>(norm.alpha / norm.size),
                                         static_cast<float>(norm.beta)};
    return [*this, response] { kernels::NormaliseResponses(In(), response, out, work.parallel); };
  }

  Step operator()(const op::Encode& /*encode*/) const {
    const auto values = ValuesOf(work.graph, work.weights, layer.node);
    return [*this, codebook = kernels::Codebook{values[0], values[1]}] {
      kernels::Encode(In(), codebook, out, work.scratch, work.parallel);
    };
  }

  Step operator()(const op::MeanOfCodes& /*mean*/) const {
    return [*this] {
      const ConstFeatureView codes = In();
      for (int c = 0; c < out.channels; ++c) {
        out.data[c] = std::reduce(codes.Pixel(c), codes.Pixel(c) + codes.channels) /
                      static_cast<float>(codes.channels);
      }
    };
  }

  // Convolutions have MakeConvolutionStep, and no layer starts with the other two.
  template <OneOf<op::Conv, op::ConvTranspose, op::Input, op::Dropout> T>
  Step operator()(const T& /*op*/) const {
    throw std::logic_error("MakeStep cannot run op " + std::string(T::kSignature.name));
  }

  Step operator()(const OneOf<op::Resize, op::Upsample, op::Crop, op::Widen> auto& /*op*/) const {
    return [*this, sampling = SamplingBetween(work.graph, node.inputs[0], layer.node, work.sizes)] {
      kernels::Resample(In(), sampling, out, work.parallel);
    };
  }
};

}  // namespace

Step MakeConvolutionStep(Workspace& work, const Layer& layer, PackedFilter& filter,
                         float* passing) {
  return [&, passing] {
    filter.Run({work.Read(work.graph[layer.node].inputs[0]), work.views[layer.output],
                AddendOf(work, layer), layer.relu},
               passing, work.scratch, work.parallel);
  };
}

Step MakeStep(Workspace& work, const Layer& layer) {
  return std::visit(StepMaker{work, layer}, work.graph[layer.node].op);
}

}  // namespace fcnseg
