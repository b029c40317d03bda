#include "interop/caffemodel.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include <climits>

#include "interop/byte_reader.h"

// The field numbers are those of caffe.proto.
namespace fcnseg {
namespace {

using google::protobuf::io::CodedInputStream;

constexpr int kNetName = 1;
constexpr int kNetOldLayer = 2;
constexpr int kNetInput = 3;
constexpr int kNetLayer = 100;

struct LayerFields {
  int name;
  int blob;
};
constexpr LayerFields kLayer{1, 7};
constexpr LayerFields kOldLayer{4, 6};

constexpr int kBlobOldSides = 4;  // Fields 1 to 4.
constexpr int kBlobFloats = 5;
constexpr int kBlobShape = 7;
constexpr int kBlobDoubles = 8;

constexpr std::size_t kMaxBlobs = 100'000;
constexpr std::string_view kMalformed = "it is cut short or malformed";

enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Field {
  int number = 0;
  std::uint64_t integer = 0;
  Bytes bytes;
};

CodedInputStream Open(Bytes message) {
  RequireSound(message.size() < INT_MAX, "it is over the format's limit of 2 GB");
  return CodedInputStream(reinterpret_cast<const std::uint8_t*>(message.data()),
                          static_cast<int>(message.size()));
}

// Walks the wire format in place, where generated code would copy every float.
void ForEachField(Bytes message, const auto& visit) {
  for (CodedInputStream in = Open(message); in.CurrentPosition() < std::ssize(message);) {
    const std::uint32_t tag = in.ReadTag();
    const std::uint32_t type = tag & 7;
    Field field{.number = static_cast<int>(tag >> 3)};
    const bool sound = type == kFixed32 || type == kFixed64 ||
                       ((type == kVarint || type == kDelimited) && in.ReadVarint64(&field.integer));
    RequireSound(sound && field.number > 0, kMalformed);
    if (type != kVarint) {
      const std::uint64_t size = type == kDelimited ? field.integer : type == kFixed32 ? 4 : 8;
      field.bytes = ByteReader(message.subspan(in.CurrentPosition())).Take(size);
      RequireSound(in.Skip(static_cast<int>(size)), kMalformed);
    }
    visit(field);
  }
}

Shape ReadShape(Bytes message) {
  Shape shape;
  const auto add = [&](std::uint64_t side) {
    RequireSound(shape.size() < kMaxAxes, kMalformed);
    shape.push_back(static_cast<std::int64_t>(side));
  };
  ForEachField(message, [&](const Field& field) {
    if (field.bytes.empty()) add(field.integer);
    for (CodedInputStream in = Open(field.bytes); in.CurrentPosition() < std::ssize(field.bytes);) {
      std::uint64_t side = 0;
      RequireSound(in.ReadVarint64(&side), kMalformed);
      add(side);
    }
  });
  return shape;
}

Tensor ReadBlob(const std::string& name, const SharedBytes& message) {
  Shape shape(kBlobOldSides, 1);
  ElementType type = ElementType::kFloat32;
  Bytes values;
  ForEachField(message.bytes, [&](const Field& field) {
    if (field.number <= kBlobOldSides && std::ssize(shape) == kBlobOldSides) {
      shape[field.number - 1] = static_cast<std::int64_t>(field.integer);
    } else if (field.number == kBlobShape) {
      shape = ReadShape(field.bytes);
    } else if (field.number == kBlobFloats || field.number == kBlobDoubles) {
      type = field.number == kBlobFloats ? ElementType::kFloat32 : ElementType::kFloat64;
      values = field.bytes;
    }
  });
  return DecodeTensor(name, shape, type, {values, message.owner});
}

void ReadLayer(const SharedBytes& message, LayerFields fields, Weights& tensors) {
  std::string_view layer;
  ForEachField(message.bytes, [&](const Field& field) {
    if (field.number == fields.name) layer = AsText(field.bytes);
  });
  int blobs = 0;
  ForEachField(message.bytes, [&](const Field& field) {
    if (field.number != fields.blob) return;
    RequireSound(tensors.size() < kMaxBlobs && layer.size() < kMaxNameBytes, kMalformed);
    const std::string name = blobs < 2 ? fmt::format("{}.{}", layer, blobs == 0 ? "weight" : "bias")
                                       : fmt::format("{}.{}", layer, blobs);
    tensors.insert_or_assign(name, ReadBlob(name, {field.bytes, message.owner}));
    ++blobs;
  });
}

}  // namespace

bool StartsAsCaffemodel(Bytes bytes) {
  const std::uint32_t tag = Open(bytes.first(std::min<std::size_t>(bytes.size(), 2))).ReadTag();
  const std::uint32_t number = tag >> 3;
  return (tag & 7) == kDelimited && (number == kNetName || number == kNetOldLayer ||
                                     number == kNetInput || number == kNetLayer);
}

Checkpoint ParseCaffemodel(const SharedBytes& file) {
  Checkpoint checkpoint{.is_caffe = true};
  ForEachField(file.bytes, [&](const Field& field) {
    if (field.number != kNetLayer && field.number != kNetOldLayer) return;
    ReadLayer({field.bytes, file.owner}, field.number == kNetLayer ? kLayer : kOldLayer,
              checkpoint.tensors);
  });
  return checkpoint;
}

}  // namespace fcnseg
