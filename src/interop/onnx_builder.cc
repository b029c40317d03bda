#include "interop/onnx_builder.h"

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <array>
#include <climits>

#include "base/overloaded.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

constexpr int kFloat = onnx::TensorProto::FLOAT;
constexpr int kInt64 = onnx::TensorProto::INT64;
constexpr int kOpset = 17;
constexpr int kIrVersion = 8;  // The one that came with the opset.

void Describe(onnx::ValueInfoProto& value, const std::string& name, int channels) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(kFloat);
  auto& shape = *type.mutable_shape();
  shape.add_dim()->set_dim_param("batch");
  shape.add_dim()->set_dim_value(channels);
  shape.add_dim()->set_dim_param("height");
  shape.add_dim()->set_dim_param("width");
}

}  // namespace

using Name = OnnxBuilder::Name;

OnnxBuilder::OnnxBuilder() : model_(std::make_unique<onnx::ModelProto>()) {
  model_->set_ir_version(kIrVersion);
  model_->add_opset_import()->set_version(kOpset);
  model_->set_producer_name("fcnseg");
  model_->set_producer_version(FCNSEG_VERSION);
}

OnnxBuilder::~OnnxBuilder() = default;

Name OnnxBuilder::Input(const Name& name, int channels) {
  Describe(*model_->mutable_graph()->add_input(), name, channels);
  return name;
}

void OnnxBuilder::Output(const Name& name, const Name& value, int channels) {
  Op("Identity", {value});
  model_->mutable_graph()->mutable_node()->rbegin()->set_output(0, name);
  Describe(*model_->mutable_graph()->add_output(), name, channels);
}

Name OnnxBuilder::Op(const std::string& type, const std::vector<Name>& inputs,
                     const Attributes& attributes) {
  using Attribute = onnx::AttributeProto;
  onnx::NodeProto& node = *model_->mutable_graph()->add_node();
  node.set_op_type(type);
  node.set_name(NewName(type));
  node.add_output(node.name());
  for (const Name& input : inputs) node.add_input(input);
  for (const auto& [key, value] : attributes) {
    Attribute& attribute = *node.add_attribute();
    attribute.set_name(key);
    attribute.set_type(std::array{Attribute::INT, Attribute::FLOAT, Attribute::STRING,
                                  Attribute::INTS}[value.index()]);
    std::visit(Overloaded{[&](int number) { attribute.set_i(number); },
                          [&](float number) { attribute.set_f(number); },
                          [&](const std::string& text) { attribute.set_s(text); },
                          [&](const Integers& list) {
                            attribute.mutable_ints()->Add(list.begin(), list.end());
                          }},
               value);
  }
  return node.name();
}

Name OnnxBuilder::Weight(const Name& name, const Tensor& tensor) {
  return Store(name, kFloat, tensor.shape(), std::as_bytes(tensor.values()));
}

Name OnnxBuilder::Constant(const Tensor& tensor) { return Weight(NewName("constant"), tensor); }

Name OnnxBuilder::List(const Integers& values) {
  return Store(NewName("list"), kInt64, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

Name OnnxBuilder::Scalar(std::int64_t value) {
  return Store(NewName("scalar"), kInt64, {}, std::as_bytes(std::span(&value, 1)));
}

Name OnnxBuilder::Float(double value) {
  return Constant({{}, std::vector{static_cast<float>(value)}});
}

Name OnnxBuilder::SizeOf(const Name& map) { return Op("Shape", {map}, {{"start", 2}}); }

Name OnnxBuilder::ResizeTo(const Name& map, const Name& size, Attributes attributes) {
  attributes.try_emplace("mode", "linear");
  const Name shape = Op("Concat", {Op("Shape", {map}, {{"end", 2}}), size}, {{"axis", 0}});
  return Op("Resize", {map, "", "", shape}, attributes);
}

Name OnnxBuilder::Range(const Name& count) {
  return Op("Range", {Scalar(0), Op("Squeeze", {count, List({0})}), Scalar(1)});
}

Name OnnxBuilder::ToFloat(const Name& value) { return Op("Cast", {value}, {{"to", kFloat}}); }

void OnnxBuilder::AddMetadata(const std::string& key, const std::string& value) {
  auto& entry = *model_->add_metadata_props();
  entry.set_key(key);
  entry.set_value(value);
}

void OnnxBuilder::Write(const std::filesystem::path& file, const std::string& graph_name,
                        IfExists if_exists) {
  model_->mutable_graph()->set_name(graph_name);
  if (model_->ByteSizeLong() > INT_MAX) {
    throw Error({file, "would pass ONNX's limit of 2 GB", "Export a smaller model."});
  }
  WriteFile(file, model_->SerializeAsString(), if_exists);
}

Name OnnxBuilder::Store(Name name, int type, const Shape& shape, std::span<const std::byte> bytes) {
  onnx::TensorProto& tensor = *model_->mutable_graph()->add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(type);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.set_raw_data(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return name;
}

Name OnnxBuilder::NewName(const std::string& kind) { return fmt::format("{}_{}", kind, ++names_); }

}  // namespace fcnseg
