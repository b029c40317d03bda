#include "interop/onnx_export.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/initial_weights.h"
#include "graph/padding.h"
#include "interop/onnx_builder.h"
#include "interop/onnx_resolution.h"

namespace fcnseg {
namespace {

using Name = OnnxBuilder::Name;
using Integers = OnnxBuilder::Integers;
using Attributes = OnnxBuilder::Attributes;

Attributes Window(int kernel, int stride, int padding) {
  return {{"kernel_shape", Integers(2, kernel)},
          {"strides", Integers(2, stride)},
          {"pads", Integers(4, padding)}};
}

Attributes With(Attributes attributes, Attributes more) {
  attributes.merge(more);
  return attributes;
}

// Writes one node.
struct NodeWriter {
  OnnxBuilder& b;
  const Node& node;
  std::vector<Name> in;  // The node's inputs, and then its parameters.

  Name operator()(const op::Input& /*input*/) const { return {}; }
  Name operator()(const op::Dropout& /*dropout*/) const { return in[0]; }
  Name operator()(const op::Relu& /*relu*/) const { return b.Op("Relu", in); }
  Name operator()(const op::Add& /*add*/) const { return b.Op("Add", in); }
  Name operator()(const op::Concat& /*concat*/) const { return b.Op("Concat", in, {{"axis", 1}}); }
  Name operator()(const op::Scale& scale) const {
    return b.Op("Mul", {in[0], b.Float(scale.factor)});
  }

  Name operator()(const op::Conv& conv) const {
    return b.Op("Conv", in,
                With(Window(conv.kernel, conv.stride, conv.padding),
                     {{"dilations", Integers(2, conv.dilation)}, {"group", conv.groups}}));
  }

  Name operator()(const op::ConvTranspose& conv) const {
    return b.Op("ConvTranspose", in,
                With(Window(conv.kernel, conv.stride, conv.padding),
                     {{"output_padding", Integers(2, conv.output_padding)}}));
  }

  Name operator()(const op::Upsample& up) const {
    const Tensor one = BilinearFilter(1, up.kernel);
    std::vector<float> all;
    for (int c = 0; c < node.channels; ++c) {
      all.append_range(one.values());
    }
    const Name filter = b.Constant({{node.channels, 1, up.kernel, up.kernel}, std::move(all)});
    return b.Op("ConvTranspose", {in[0], filter},
                With(Window(up.kernel, up.stride, 0), {{"group", node.channels}}));
  }

  Name operator()(const op::BatchNorm& norm) const {
    return b.Op("BatchNormalization", in, {{"epsilon", static_cast<float>(norm.epsilon)}});
  }

  Name operator()(const op::LocalResponseNorm& norm) const {
    return b.Op("LRN", in,
                {{"size", norm.size},
                 {"alpha", static_cast<float>(norm.alpha)},
                 {"beta", static_cast<float>(norm.beta)}});
  }

  Name operator()(const op::MaxPool& pool) const {
    return b.Op("MaxPool", in,
                With(Window(pool.kernel, pool.stride, pool.padding),
                     {{"ceil_mode", static_cast<int>(pool.ceil_mode)}}));
  }

  Name operator()(const op::AveragePool& pool) const {
    return b.Op("AveragePool", in, With(Window(pool.kernel, pool.stride, 0), {{"ceil_mode", 1}}));
  }

  // The bins depend on the map's size, so the graph makes a matrix of them for each axis.
  Name operator()(const op::AdaptivePool& pool) const {
    if (pool.side == 1) return b.Op("GlobalAveragePool", in);
    const auto averaging = [&](int axis) {
      const Name length = b.Op("Gather", {b.SizeOf(in[0]), b.List({axis})});
      const Name side = b.List({pool.side});
      // In 1 / side of a pixel, where a bin covers a pixel if the two overlap.
      const Name bin = b.Op("Unsqueeze", {b.Op("Mul", {b.Range(side), length}), b.List({1})});
      const Name pixel = b.Op("Mul", {b.Range(length), side});
      const Name covers = b.ToFloat(b.Op("And", {b.Op("Less", {pixel, b.Op("Add", {bin, length})}),
                                                 b.Op("Less", {bin, b.Op("Add", {pixel, side})})}));
      return b.Op("Div", {covers, b.Op("ReduceSum", {covers, b.List({1})})});
    };
    return b.Op("MatMul",
                {averaging(0), b.Op("MatMul", {in[0], b.Op("Transpose", {averaging(1)})})});
  }

  Name operator()(const op::Resize& resize) const {
    Attributes attributes = {{"mode", "linear"}};
    if (resize.interpolation == op::Interpolation::kBilinearCorners) {
      attributes["coordinate_transformation_mode"] = "align_corners";
    } else if (resize.interpolation == op::Interpolation::kNearest) {
      attributes = {{"mode", "nearest"},
                    {"nearest_mode", "floor"},
                    {"coordinate_transformation_mode", "asymmetric"}};
    }
    if (resize.factor == 0) return b.ResizeTo(in[0], b.SizeOf(in[1]), attributes);
    const auto factor = static_cast<float>(resize.factor);
    const Name scales = b.Constant({{4}, std::vector<float>{1, 1, factor, factor}});
    return Cut(b.Op("Resize", {in[0], "", scales}, attributes), b.List({0, 0}));
  }

  Name operator()(const op::Crop& crop) const {
    if (crop.rule == op::CropRule::kCentred) {
      const Name excess = b.Op("Sub", {b.SizeOf(in[0]), b.SizeOf(in[1])});
      return Cut(in[0], b.Op("Div", {excess, b.Scalar(2)}));
    }
    const Name start = b.List({crop.offset, crop.offset});
    if (crop.rule == op::CropRule::kInside) return Cut(in[0], start);
    const Name lack = b.Op("Sub", {b.Op("Add", {start, b.SizeOf(in[1])}), b.SizeOf(in[0])});
    const Name pads =
        b.Op("Concat", {b.List(Integers(6, 0)), b.Op("Max", {lack, b.Scalar(0)})}, {{"axis", 0}});
    return Cut(b.Op("Pad", {in[0], pads}, {{"mode", "edge"}}), start);
  }

  Name operator()(const op::Encode& /*encode*/) const {
    const auto sum = [&](const Name& x, int axis) {
      return b.Op("ReduceSum", {x, b.List({axis})});
    };
    const Name& codewords = in[1];
    // Pixels are the columns of these, and channels or codes the rows.
    const Name x = b.Op("Reshape", {in[0], b.List({0, 0, -1})});
    const Name squares =
        b.Op("Add", {sum(b.Op("Mul", {x, x}), 1), sum(b.Op("Mul", {codewords, codewords}), 1)});
    const Name distances =
        b.Op("Sub", {squares, b.Op("Mul", {b.Op("MatMul", {codewords, x}), b.Float(2)})});
    const Name scales = b.Op("Unsqueeze", {in[2], b.List({1})});
    const Name shares = b.Op("Softmax", {b.Op("Mul", {distances, scales})}, {{"axis", 1}});
    const Name sums =
        b.Op("MatMul", {shares, b.Op("Transpose", {x}, {{"perm", Integers{0, 2, 1}}})});
    return b.Op("Unsqueeze",
                {b.Op("Sub", {sums, b.Op("Mul", {sum(shares, 2), codewords})}), b.List({2})});
  }

  Name operator()(const op::MeanOfCodes& mean) const {
    return b.Op("Reshape", {b.Op("ReduceMean", in, {{"axes", Integers{1}}}),
                            b.List({0, mean.channels, 1, 1})});
  }

  Name operator()(const op::Excite& /*excite*/) const {
    return b.Op("Mul", {in[0], b.Op("Add", {b.Op("Sigmoid", {in[1]}), b.Float(1)})});
  }

  // As op::Widen::Source.
  Name operator()(const op::Widen& widen) const {
    Name map = in[0];
    for (const int axis : {2, 3}) {
      const Name side = b.Op("Gather", {b.SizeOf(map), b.List({axis - 2})});
      const Name x = b.Range(b.Op("Add", {side, b.Scalar(std::int64_t{2} * widen.count)}));
      const auto repeats_past = [&](const Name& row) {
        return b.Op("Clip", {b.Op("Sub", {x, row}), b.Scalar(0), b.Scalar(widen.count)});
      };
      const Name far = b.Op("Add", {side, b.Scalar(widen.count - 1 - widen.inset)});
      const Name repeats = b.Op("Add", {repeats_past(b.Scalar(widen.inset)), repeats_past(far)});
      map = b.Op("Gather", {map, b.Op("Sub", {x, repeats})}, {{"axis", axis}});
    }
    return map;
  }

  // To the size of the second input.
  [[nodiscard]] Name Cut(const Name& map, const Name& start) const {
    return b.Op("Slice", {map, start, b.Op("Add", {start, b.SizeOf(in[1])}), b.List({2, 3})});
  }
};

// As `predict`: NaN, infinities and huge fill values become their band's mean before resizing.
Name FillMissingSamples(OnnxBuilder& b, const Name& images, const Preprocessing& preprocessing) {
  std::vector<float> means(preprocessing.format().channels);
  for (std::size_t c = 0; c < preprocessing.mean.size(); ++c) {
    means[preprocessing.channel_order[c]] = preprocessing.mean[c];
  }
  const Name is_valid = b.Op("Less", {b.Op("Abs", {images}), b.Float(1e30)});
  return b.Op("Where", {is_valid, images, b.Constant({{1, std::ssize(means), 1, 1}, means})});
}

Name Normalise(OnnxBuilder& b, Name images, const Preprocessing& preprocessing) {
  const std::vector<int>& order = preprocessing.channel_order;
  if (!std::ranges::is_sorted(order) || order.back() + 1 != std::ssize(order)) {
    images = b.Op("Gather", {images, b.List({order.begin(), order.end()})}, {{"axis", 1}});
  }
  const Shape by_channel = {1, std::ssize(order), 1, 1};
  images = b.Op("Sub", {images, b.Constant({by_channel, preprocessing.mean})});
  return b.Op("Div", {images, b.Constant({by_channel, preprocessing.deviation})});
}

Name WriteNetwork(OnnxBuilder& b, const Name& input, const Graph& graph, const Weights& weights) {
  std::vector<Name> names = {input};
  for (Value value = Graph::kInput + 1; value < graph.size(); ++value) {
    NodeWriter writer{b, graph[value]};
    for (const Value source : graph[value].inputs) writer.in.push_back(names[source]);
    for (const Parameter& parameter : ParametersOf(graph, value)) {
      writer.in.push_back(b.Weight(parameter.name, weights.at(parameter.name)));
    }
    names.push_back(std::visit(writer, graph[value].op));
  }
  return names[graph.logits()];
}

void AddMetadata(OnnxBuilder& b, const Model& model) {
  const auto as_json = [](const nlohmann::json& list) {
    return list.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  std::vector<std::string> colours;
  for (const Rgb colour : model.labels.Colours()) colours.push_back(ToHex(colour));
  b.AddMetadata("classes", as_json(model.labels.Names()));
  b.AddMetadata("colours", as_json(colours));
  b.AddMetadata("architecture", model.architecture);
  b.AddMetadata("working_resolution", model.preprocessing.resolution.ToString());
}

}  // namespace

void WriteOnnx(const std::filesystem::path& file, const Model& model, IfExists if_exists) {
  const Preprocessing& preprocessing = model.preprocessing;
  const bool resizes = preprocessing.resolution != WorkingResolution{};
  OnnxBuilder b;
  const Name image = b.Input("image", std::ranges::max(preprocessing.channel_order) + 1);
  Name x = preprocessing.wide_samples ? FillMissingSamples(b, image, preprocessing) : image;
  if (resizes) x = ToWorkingResolution(b, x, preprocessing.resolution);
  x = WriteNetwork(b, Normalise(b, x, preprocessing), WithNarrowPadding(ForPrediction(model.graph)),
                   model.weights);
  b.Output("logits", resizes ? b.ResizeTo(x, b.SizeOf(image)) : x, model.labels.size());
  AddMetadata(b, model);
  b.Write(file, model.architecture.empty() ? "model" : model.architecture, if_exists);
}

}  // namespace fcnseg
