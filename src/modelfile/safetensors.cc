#include "modelfile/safetensors.h"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>

#include "base/numeric.h"
#include "fcnseg/error.h"

// The format: a 64-bit length, a JSON header of that length, then the tensors' bytes.
namespace fcnseg {
namespace {

using nlohmann::json;

constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::string_view kMetadataKey = "__metadata__";

// Parsed JSON takes some 80 bytes for each value, however short that is in the text.
bool HasTooManyValues(std::string_view text) {
  constexpr int kMaxValues = 1'000'000;
  int values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size() && values <= kMaxValues; ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == ',' || text[i] == '[' || text[i] == '{')) {
      ++values;
    }
  }
  return values > kMaxValues;
}

std::optional<Tensor> ReadTensor(const std::string& name, const json& entry, Bytes data,
                                 const std::shared_ptr<const void>& owner) {
  if (!entry.contains("data_offsets") || !entry.contains("dtype") || !entry.contains("shape") ||
      entry["shape"].size() > kMaxAxes) {
    throw std::invalid_argument(name + " is malformed");
  }
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  if (begin > end || end > data.size()) throw std::invalid_argument("it ends before " + name);
  const auto type =
      FindElementType(entry.at("dtype").get<std::string>(), {"F16", "BF16", "F32", "F64"});
  if (!type) return std::nullopt;
  return DecodeTensor(name, entry.at("shape").get<Shape>(), *type,
                      {data.subspan(begin, end - begin), owner});
}

}  // namespace

Safetensors ParseSafetensors(const SharedBytes& file) {
  Bytes bytes = file.bytes;
  std::uint64_t length = 0;
  if (!StartsAsSafetensors(bytes)) throw std::invalid_argument("it does not start as one");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes = bytes.subspan(sizeof length);
  if (length > bytes.size() || length > kMaxHeaderBytes) {
    throw std::invalid_argument("its header is cut short or over 100 MB");
  }
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), length);
  if (HasTooManyValues(text)) throw std::invalid_argument("its header has over a million values");
  const json header = json::parse(text, nullptr, false);
  // The parser would stop at a zero byte without a word.
  if (!header.is_object() || text.contains('\0')) {
    throw std::invalid_argument("its header is not JSON");
  }

  Safetensors contents;
  std::size_t elements = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == kMetadataKey) {
      if (!entry.is_null()) entry.get_to(contents.metadata);
    } else if (auto tensor = ReadTensor(name, entry, bytes.subspan(length), file.owner)) {
      elements += tensor->values().size();
      if (elements > bytes.size()) throw std::invalid_argument("its tensors overlap");
      contents.tensors.emplace(name, std::move(*tensor));
    }
  }
  return contents;
}

bool StartsAsSafetensors(Bytes bytes) {
  // The length's high bytes are zero.
  return bytes.size() > 8 && bytes[7] == std::byte{0} && bytes[8] == std::byte{'{'};
}

Safetensors ReadSafetensors(const std::filesystem::path& file, FileAccess access) {
  const auto mapped = std::make_shared<MappedFile>(file, access);
  try {
    return ParseSafetensors({mapped->bytes(), mapped});
  } catch (const std::exception& error) {
    throw Error({file, fmt::format("is damaged or is not a .safetensors file: {}", error.what()),
                 "Check that it is the right file, and copy or download it again."});
  }
}

void WriteSafetensors(const std::filesystem::path& file, const Safetensors& contents,
                      IfExists if_exists) {
  json header = {{kMetadataKey, contents.metadata}};
  std::size_t offset = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    const std::size_t end = offset + tensor.values().size_bytes();
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape()}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize(RoundUp(text.size(), 8), ' ');  // Aligns the tensors, so that they can be mapped.

  AtomicFile output(file);
  output.Write(std::array{std::uint64_t{text.size()}});
  output.Write(text);
  for (const auto& [name, tensor] : contents.tensors) output.Write(tensor.values());
  output.Sync();
  output.Commit(if_exists);
}

}  // namespace fcnseg
