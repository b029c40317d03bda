#include "models/context_heads.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

namespace fcnseg {
namespace {

class Builder {
 public:
  Builder(Graph& graph, const Stages& stages, int classes, const Architecture& architecture)
      : g_(graph),
        stages_(stages),
        classes_(classes),
        architecture_(architecture),
        width_(graph[stages.c5.value].channels / 4) {}

  void Build(Context context) {
    const Value x = architecture_.jpu ? Jpu() : stages_.c5.value;
    const Value scores = context == Context::kFcn    ? Fcn(x)
                         : context == Context::kAspp ? Aspp(x)
                         : context == Context::kPsp  ? Psp(x)
                                                     : Enc(x);
    g_.AddOutput({.value = Resize(scores, Graph::kInput)});
    if (architecture_.auxiliary) {
      const double weight = Is(Style::kTorchvision) ? 0.5 : Is(Style::kOriginal) ? 0.2 : 0.4;
      g_.AddOutput({Resize(Auxiliary(), Graph::kInput), weight});
    }
    if (encoded_ && architecture_.presence) {
      g_.AddOutput({Score(g_, "enc.presence", *encoded_, classes_), 0.2, Target::kPresence});
    }
  }

 private:
  Value Jpu() {
    const auto project = [&](const char* name, Feature stage) {
      const Value x = Layer(name, stage.value, 3);
      if (stage.stride == stages_.c3.stride) return x;
      return Resize(x, stages_.c3.value, /*corners=*/!Is(Style::kMmseg));
    };
    std::vector parts = {project("jpu.conv5", stages_.c5), project("jpu.conv4", stages_.c4),
                         project("jpu.conv3", stages_.c3)};
    if (Is(Style::kMmseg)) std::ranges::reverse(parts);
    const Value joined = g_.Concat(parts);

    std::vector<Value> branches;
    for (int branch = 0; branch < 4; ++branch) {
      const std::string name = fmt::format("jpu.dilation{}", branch + 1);
      op::Conv depthwise = SameConv(3 * width_, 3, 1, 1 << branch);
      depthwise.groups = depthwise.channels;
      const Value x = ConvNorm(g_, name + ".depthwise.0", name + ".depthwise.1", joined, depthwise);
      branches.push_back(Layer(name + ".pointwise", x, 1));
    }
    return g_.Concat(branches);
  }

  Value Fcn(Value x) {
    const int rate = architecture_.head_rates.empty() ? 1 : architecture_.head_rates[0];
    Value y = Layer("classifier", x, 3, rate);
    if (Is(Style::kMmseg)) {
      y = Layer("classifier.joined", g_.Concat({x, Layer("classifier.second", y, 3, rate)}), 3);
    }
    return Score(g_, "classifier.4", Drop(y, 0.1), classes_);
  }

  Value Aspp(Value x) {
    const int width = Is(Style::kMmseg) ? width_ : 256;
    std::vector parts = {ConvNormRelu(g_, "aspp.branch0", x, SameConv(width, 1))};
    const auto& given = architecture_.head_rates;
    for (const int rate : given.empty() ? std::vector{12, 24, 36} : given) {
      parts.push_back(ConvNormRelu(g_, fmt::format("aspp.branch{}", parts.size()), x,
                                   SameConv(width, 3, 1, rate)));
    }
    const Value pooled = Pooled("aspp.pooled", x, 1, width);
    parts.insert(Is(Style::kMmseg) ? parts.begin() : parts.end(), pooled);

    x = g_.Concat(parts);
    if (!Is(Style::kMmseg)) x = Drop(ConvNormRelu(g_, "aspp.project", x, SameConv(width, 1)), 0.5);
    x = ConvNormRelu(g_, "aspp.bottleneck", x, SameConv(width, 3));
    return Score(g_, "aspp.score", Is(Style::kTorchvision) ? x : Drop(x, 0.1), classes_);
  }

  Value Psp(Value x) {
    std::vector parts = {x};
    for (const int side : {1, 2, 3, 6}) {
      parts.push_back(Pooled(fmt::format("psp.pool{}", side), x, side, width_));
    }
    return Score(g_, "psp.score", Drop(Layer("psp.bottleneck", g_.Concat(parts), 3), 0.1),
                 classes_);
  }

  Value Enc(Value x) {
    const bool paddle = Is(Style::kPaddleSeg);
    x = Layer("enc.bottleneck", x, architecture_.jpu && !Is(Style::kMmseg) ? 1 : 3);
    if (architecture_.laterals) {
      const Value fine = Layer("enc.lateral0", (paddle ? stages_.c2 : stages_.c3).value, 1);
      const Value coarse = Layer("enc.lateral1", (paddle ? stages_.c3 : stages_.c4).value, 1);
      x = Layer("enc.fusion", g_.Concat({x, Resize(fine, x), Resize(coarse, x)}), 3);
    }
    Value codes = ConvNormRelu(g_, "enc.project", x, {.channels = width_, .bias = paddle});
    codes = g_.Relu(g_.BatchNorm("enc.norm", g_.Append("enc.codes", op::Encode{}, {codes})));
    encoded_ = g_.Apply(codes, op::MeanOfCodes{width_});
    const Value gate = g_.Conv("enc.gate", *encoded_, {.channels = width_, .bias = true});
    x = g_.Relu(g_.Append("", op::Excite{}, {x, gate}));
    return Score(g_, "enc.score", paddle ? x : Drop(x, 0.1), classes_);
  }

  Value Auxiliary() {
    op::Conv conv = SameConv(Is(Style::kPaddleSeg) ? width_ : g_[stages_.c4.value].channels / 4, 3);
    conv.bias = Is(Style::kPaddleSeg);
    const Value x = ConvNormRelu(g_, "aux_classifier", stages_.c4.value, conv);
    return Score(g_, "aux_classifier.4", Drop(x, 0.1), classes_);
  }

  [[nodiscard]] bool Is(Style style) const { return architecture_.style == style; }

  Value Layer(const std::string& name, Value x, int kernel, int rate = 1) {
    return ConvNormRelu(g_, name, x, SameConv(width_, kernel, 1, rate));
  }
  Value Pooled(const std::string& name, Value x, int side, int width) {
    return Resize(ConvNormRelu(g_, name, g_.Apply(x, op::AdaptivePool{side}), {width}), x);
  }
  Value Drop(Value x, double rate) {
    return g_.Apply(x, op::Dropout{rate, Is(Style::kOriginal) || Is(Style::kMmseg)});
  }
  Value Resize(Value x, Value like, bool corners) {
    return g_.Resize(x, like,
                     {corners || architecture_.corners ? op::Interpolation::kBilinearCorners
                                                       : op::Interpolation::kBilinear});
  }
  Value Resize(Value x, Value like) { return Resize(x, like, Is(Style::kOriginal)); }

  Graph& g_;
  const Stages& stages_;
  int classes_;
  const Architecture& architecture_;
  int width_;
  std::optional<Value> encoded_;  // EncNet's summary of the image.
};

}  // namespace

void ContextHead(Graph& g, const Stages& stages, Context context, int classes,
                 const Architecture& architecture) {
  Builder(g, stages, classes, architecture).Build(context);
}

}  // namespace fcnseg
