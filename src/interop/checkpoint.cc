#include "interop/checkpoint.h"

#include <fmt/format.h>

#include <set>

#include "base/mapped_file.h"
#include "fcnseg/error.h"
#include "interop/archive.h"
#include "interop/byte_reader.h"
#include "interop/caffemodel.h"
#include "interop/torch_file.h"
#include "modelfile/safetensors.h"

namespace fcnseg {
namespace {

Checkpoint ParseAnyFormat(const SharedBytes& file) {
  const std::string_view text = AsText(file.bytes);
  if (StartsAsSafetensors(file.bytes)) return {.tensors = ParseSafetensors(file).tensors};
  if (text.starts_with("PK")) return ParseTorchZip(file);
  if (text.starts_with('\x80')) return ParsePickles(file);
  constexpr std::size_t kTarMagicAt = 257;
  RequireSound(
      !text.substr(std::min(kTarMagicAt, text.size())).starts_with("ustar"),
      "it is a tar archive; unpack it or, if PyTorch 0.1 wrote it, load and save it again");
  RequireSound(StartsAsCaffemodel(file.bytes), "it starts as none of the formats");
  return ParseCaffemodel(file);
}

// Training wraps a model in others, each of which prefixes its names. A wrapper may hold more: a
// loss's weights, or a second copy.
bool Unwrap(Checkpoint& checkpoint) {
  for (const std::string_view prefix : {"module.", "_orig_mod.", "model.", "net.", "network."}) {
    Weights inside;
    std::set<std::string> beside;
    for (const auto& [name, tensor] : checkpoint.tensors) {
      if (name.starts_with(prefix)) {
        inside.emplace(name.substr(prefix.size()), tensor);
      } else {
        beside.insert(name.substr(0, name.find('.')));
      }
    }
    if (3 * inside.size() < checkpoint.tensors.size()) continue;
    checkpoint.tensors = std::move(inside);
    checkpoint.left_out.append_range(beside);
    return true;
  }
  return false;
}

}  // namespace

Checkpoint ParseCheckpoint(const SharedBytes& file) {
  Checkpoint checkpoint = ParseAnyFormat(
      StartsAsGzip(file.bytes) && !StartsAsSafetensors(file.bytes) ? UnpackCheckpoint(file.bytes)
                                                                   : file);
  std::erase_if(checkpoint.tensors,
                [](const auto& entry) { return entry.first.ends_with("num_batches_tracked"); });
  RequireSound(!checkpoint.tensors.empty(), "it holds no named tensors");
  constexpr int kMostWrappers = 4;
  for (int wrappers = 0; wrappers < kMostWrappers && Unwrap(checkpoint);) ++wrappers;
  return checkpoint;
}

Checkpoint ReadCheckpoint(const std::filesystem::path& file) {
  const auto mapped = std::make_shared<MappedFile>(file, FileAccess::kCopy);
  try {
    return ParseCheckpoint({mapped->bytes(), mapped});
  } catch (const std::exception& error) {
    throw Error({file, fmt::format("cannot be read as a checkpoint: {}", error.what()),
                 "Give a whole .pth, .safetensors, .pdparams or .caffemodel file."});
  }
}

}  // namespace fcnseg
