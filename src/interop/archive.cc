#include "interop/archive.h"

#include <libdeflate.h>

#include <charconv>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/numeric.h"
#include "interop/byte_reader.h"

namespace fcnseg {
namespace {

// Weights hardly shrink at all.
constexpr std::size_t kMostShrinkage = 100;
constexpr std::size_t kBlock = 512;

SharedBytes Inflate(Bytes gzip) {
  std::uint32_t size = 0;
  RequireSound(gzip.size() > sizeof size, "it is cut short");
  std::memcpy(&size, gzip.last(sizeof size).data(), sizeof size);
  RequireSound(size / kMostShrinkage <= gzip.size(), "it is cut short, or holds no weights");
  const auto bytes = std::make_shared_for_overwrite<std::byte[]>(size);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  RequireSound(libdeflate_gzip_decompress(inflater.get(), gzip.data(), gzip.size(), bytes.get(),
                                          size, nullptr) == LIBDEFLATE_SUCCESS,
               "it is damaged or cut short");
  return {{bytes.get(), size}, bytes};
}

bool NamesCheckpoint(const std::filesystem::path& name) {
  const std::set<std::filesystem::path> extensions = {".pdparams", ".pth", ".pt", ".safetensors",
                                                      ".caffemodel"};
  // macOS adds a hidden twin of each file.
  return extensions.contains(name.extension()) && !name.filename().string().starts_with('.');
}

}  // namespace

bool StartsAsGzip(Bytes bytes) { return AsText(bytes).starts_with("\x1F\x8B"); }

SharedBytes UnpackCheckpoint(Bytes archive) {
  const SharedBytes tar = Inflate(archive);
  std::vector<Bytes> found;
  for (std::size_t at = 0; at + kBlock <= tar.bytes.size() && tar.bytes[at] != std::byte{0};) {
    // POSIX's header: a name, an octal size and a type, at fixed places.
    const std::string_view header = AsText(tar.bytes.subspan(at, kBlock));
    const std::string_view name = header.substr(0, std::min<std::size_t>(header.find('\0'), 100));
    std::size_t size = 0;
    std::from_chars(&header[124], &header[136], size, 8);
    at += kBlock;
    RequireSound(header.substr(257).starts_with("ustar") && size <= tar.bytes.size() - at,
                 "it does not unpack to a whole tar archive");
    const bool is_file = header[156] == '0' || header[156] == '\0';
    if (is_file && NamesCheckpoint(name)) found.push_back(tar.bytes.subspan(at, size));
    at += RoundUp(size, kBlock);
  }
  RequireSound(!found.empty(), "the archive holds none");
  RequireSound(found.size() == 1, "the archive holds several; unpack it and choose one");
  return {found[0], tar.owner};
}

}  // namespace fcnseg
