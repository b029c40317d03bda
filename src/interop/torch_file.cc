#include "interop/torch_file.h"

#include <fmt/format.h>
#include <zip.h>

#include <array>
#include <map>
#include <utility>

#include "interop/byte_reader.h"
#include "interop/pickled_tensors.h"

namespace fcnseg {
namespace {

class Archive {
 public:
  // PyTorch does not compress, and weights hardly shrink if someone else does.
  explicit Archive(Bytes bytes) : bytes_left_(4 * bytes.size() + 1'000'000) {
    zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (!zip_) zip_source_free(source);
    RequireSound(zip_ != nullptr, "its zip archive is cut short or malformed");
  }

  // The one folder of the archive, which is named after the file as it was saved.
  [[nodiscard]] std::string FolderOf(const std::string& name) const {
    const zip_int64_t index = zip_name_locate(zip_.get(), name.c_str(), ZIP_FL_NODIR);
    const char* path = index < 0 ? nullptr : zip_get_name(zip_.get(), index, 0);
    RequireSound(path != nullptr && std::string_view(path).ends_with(name),
                 "its zip archive holds no " + name);
    return {path, std::strlen(path) - name.size()};
  }

  [[nodiscard]] bool Has(const std::string& name) const {
    return zip_name_locate(zip_.get(), name.c_str(), 0) >= 0;
  }

  const SharedBytes& Read(const std::string& name) {
    const auto [entry, is_new] = entries_.try_emplace(name);
    if (is_new) entry->second = Extract(name);
    return entry->second;
  }

 private:
  SharedBytes Extract(const std::string& name) {
    zip_stat_t stat;
    RequireSound(zip_stat(zip_.get(), name.c_str(), 0, &stat) == 0, "it lacks " + name);
    RequireSound(stat.size <= bytes_left_, name + " claims more bytes than the file holds");
    bytes_left_ -= stat.size;
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(zip_.get(), stat.index, 0), zip_fclose);
    const auto bytes = std::make_shared_for_overwrite<std::byte[]>(stat.size + 1);
    // Reading past the end makes libzip check the CRC, which PyTorch can be told to leave at 0.
    RequireSound(file != nullptr &&
                     std::cmp_equal(zip_fread(file.get(), bytes.get(), stat.size), stat.size) &&
                     (stat.crc == 0 || zip_fread(file.get(), bytes.get() + stat.size, 1) == 0),
                 name + " does not match its checksum");
    return {{bytes.get(), stat.size}, bytes};
  }

  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_{nullptr, zip_discard};
  std::uint64_t bytes_left_;
  std::map<std::string, SharedBytes> entries_;
};

std::uint64_t BytesPerElement(std::string_view storage_type) {
  constexpr auto kSizes = std::to_array<std::pair<std::string_view, int>>({{"Double", 8},
                                                                           {"Long", 8},
                                                                           {"Float", 4},
                                                                           {"Int", 4},
                                                                           {"Half", 2},
                                                                           {"BFloat16", 2},
                                                                           {"Short", 2},
                                                                           {"Byte", 1},
                                                                           {"Char", 1},
                                                                           {"Bool", 1},
                                                                           {"Untyped", 1}});
  for (const auto& [name, size] : kSizes) {
    if (storage_type.starts_with(name)) return size;
  }
  throw std::invalid_argument("it has a storage of an unknown type");
}

// After the magic number come pickles of a version, the system, the object and its storages' keys.
// Then each storage follows its number of elements.
Checkpoint ParseLegacy(const SharedBytes& file, Bytes after_magic) {
  const Pickle object(Pickle(Pickle(after_magic).rest()).rest());
  const Pickle keys(object.rest());
  constexpr std::size_t kMaxKeyBytes = 100;
  std::map<std::string_view, std::string_view> types;
  for (const Pickled& item : object.objects()) {
    if (item.kind != Pickled::Kind::kPersistent || item.Argument(0).text != "storage") continue;
    RequireSound(item.Argument(5).items.empty(),
                 "it has views of storages, from before PyTorch 0.4");
    types[item.Argument(2).text.substr(0, kMaxKeyBytes)] = item.Argument(1).text;
  }

  std::map<std::string_view, Bytes> storages;
  ByteReader in(keys.rest());
  for (const Pickled* item : keys.root().items) {
    const std::string_view key = item->text.substr(0, kMaxKeyBytes);
    const auto count = in.Number<std::uint64_t>();
    RequireSound(count <= in.rest().size(), "it is cut short");
    storages[key] = in.Take(count * BytesPerElement(types[key]));
  }
  return FindCheckpoint(object.root(), file, [&](std::string_view key) {
    return SharedBytes{storages[key.substr(0, kMaxKeyBytes)], file.owner};
  });
}

}  // namespace

Checkpoint ParseTorchZip(const SharedBytes& file) {
  Archive archive(file.bytes);
  const std::string folder = archive.FolderOf("data.pkl");
  RequireSound(!archive.Has(folder + "constants.pkl"),
               "it is TorchScript; save the model's state_dict() instead");
  const SharedBytes& pickled = archive.Read(folder + "data.pkl");
  return FindCheckpoint(Pickle(pickled.bytes).root(), {file.bytes, pickled.owner},
                        [&](std::string_view key) {
                          return archive.Read(fmt::format("{}data/{:.100}", folder, key));
                        });
}

Checkpoint ParsePickles(const SharedBytes& file) {
  // 0x1950a86a20f9469cfc6c, as a pickle writes it.
  constexpr std::string_view kMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  constexpr std::size_t kMagicWithin = 32;
  const Pickle first(file.bytes);
  if (AsText(file.bytes).substr(0, kMagicWithin).contains(kMagic)) {
    return ParseLegacy(file, first.rest());
  }
  return FindCheckpoint(first.root(), file, [](std::string_view /*key*/) { return SharedBytes{}; });
}

}  // namespace fcnseg
