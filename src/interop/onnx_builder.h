#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/atomic_file.h"
#include "graph/weights.h"

// NOLINTNEXTLINE(readability-identifier-naming): ONNX's name.
namespace onnx {
class ModelProto;
}

namespace fcnseg {

// Writes a graph of ONNX's opset 17. It keeps Protobuf's headers out of the exporter.
class OnnxBuilder {
 public:
  using Name = std::string;  // Of a tensor. An empty one leaves out an optional input.
  using Integers = std::vector<std::int64_t>;
  using Attributes = std::map<std::string, std::variant<int, float, std::string, Integers>>;

  OnnxBuilder();
  ~OnnxBuilder();

  // Both are float32, batch x channels x height x width, and free in all but the channels.
  Name Input(const Name& name, int channels);
  void Output(const Name& name, const Name& value, int channels);

  Name Op(const std::string& type, const std::vector<Name>& inputs,
          const Attributes& attributes = {});
  Name Weight(const Name& name, const Tensor& tensor);
  Name Constant(const Tensor& tensor);
  Name List(const Integers& values);
  Name Scalar(std::int64_t value);
  Name Float(double value);

  // The list of a map's height and width.
  Name SizeOf(const Name& map);
  // Bilinear with pixel centres aligned, unless `attributes` say otherwise.
  Name ResizeTo(const Name& map, const Name& size, Attributes attributes = {});
  // 0, 1, ... up to below `count`, a list of one.
  Name Range(const Name& count);
  Name ToFloat(const Name& value);

  void AddMetadata(const std::string& key, const std::string& value);
  // Throws Error past Protobuf's limit of 2 GB.
  void Write(const std::filesystem::path& file, const std::string& graph_name, IfExists if_exists);

 private:
  Name Store(Name name, int type, const Shape& shape, std::span<const std::byte> bytes);
  Name NewName(const std::string& kind);

  std::unique_ptr<onnx::ModelProto> model_;
  int names_ = 0;
};

}  // namespace fcnseg
