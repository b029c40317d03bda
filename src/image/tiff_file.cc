#include "image/tiff_file.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>

namespace fcnseg {
namespace {

int KeepMessage(TIFF* /*tiff*/, void* target, const char* /*module*/, const char* format,
                va_list arguments) {
  std::array<char, 200> text{};
  std::ignore = std::vsnprintf(text.data(), text.size(), format, arguments);
  *static_cast<std::string*>(target) = text.data();
  return 1;
}

auto SilentOptions(std::string& message) {
  std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                       TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), KeepMessage, &message);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  return options;
}

// Makes `directory_offset` the header's first directory in `buffer`, which was read at `position`.
// TIFFSetSubDirectory would walk all directories of the file, for each page of a stack.
void PatchFirstDirectory(Bytes file, std::uint64_t directory_offset, std::uint64_t position,
                         std::span<std::uint8_t> buffer) {
  const bool big_endian = file[0] == std::byte{'M'};
  // The field's position equals its size.
  const std::uint64_t size = file[big_endian ? 3 : 2] == std::byte{TIFF_VERSION_BIG} ? 8 : 4;
  for (std::uint64_t i = std::max(size, position); i < std::min(2 * size, position + buffer.size());
       ++i) {
    const std::uint64_t byte_index = big_endian ? 2 * size - 1 - i : i - size;
    buffer[i - position] = static_cast<std::uint8_t>(directory_offset >> (8 * byte_index));
  }
}

TiffFile& Self(thandle_t handle) { return *static_cast<TiffFile*>(handle); }

}  // namespace

TiffFile::TiffFile(Bytes bytes, TiffPlane plane) : bytes_(bytes), plane_(plane) {
  const auto read = [](thandle_t handle, void* out, tmsize_t wanted) -> tmsize_t {
    TiffFile& self = Self(handle);
    const Bytes rest = self.bytes_.subspan(std::min(self.position_, self.bytes_.size()));
    const tmsize_t count = std::min(wanted, std::ssize(rest));
    std::memcpy(out, rest.data(), count);
    if (self.plane_.directory_offset != 0) {
      PatchFirstDirectory(self.bytes_, self.plane_.directory_offset, self.position_,
                          std::span(static_cast<std::uint8_t*>(out), count));
    }
    self.position_ += count;
    return count;
  };
  const auto seek = [](thandle_t handle, toff_t offset, int whence) -> toff_t {
    TiffFile& self = Self(handle);
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? self.position_ : self.bytes_.size();
    return self.position_ = offset;
  };
  const auto map = [](thandle_t handle, void** base, toff_t* size) {
    *base = const_cast<std::byte*>(Self(handle).bytes_.data());
    *size = Self(handle).bytes_.size();
    return 1;
  };

  handle_ = TIFFClientOpenExt(
      "TIFF", "r", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
      [](thandle_t) { return 0; },
      [](thandle_t handle) -> toff_t { return Self(handle).bytes_.size(); }, map,
      [](thandle_t, void*, toff_t) {}, SilentOptions(message_).get());
  Require(handle_ != nullptr);
}

TiffFile::TiffFile(const std::filesystem::path& file, const char* mode) {
  handle_ = TIFFOpenExt(file.c_str(), mode, SilentOptions(message_).get());
  Require(handle_ != nullptr);
}

void TiffFile::Require(bool succeeded) const {
  if (!succeeded) ThrowCorrupt(message_.empty() ? "its structure is damaged" : message_);
}

int TiffFile::Short(std::uint32_t tag, std::uint16_t fallback) const {
  TIFFGetFieldDefaulted(handle_, tag, &fallback);
  return fallback;
}

int TiffFile::Long(std::uint32_t tag) const {
  std::uint32_t value = 0;
  TIFFGetFieldDefaulted(handle_, tag, &value);
  return static_cast<int>(std::min<std::uint32_t>(value, INT_MAX));
}

std::string TiffFile::Text(std::uint32_t tag) const {
  const TIFFField* field = TIFFFindField(handle_, tag, TIFF_ASCII);
  if (field == nullptr) return "";
  const char* text = nullptr;
  // A tag that this libtiff does not know comes with its length.
  std::uint32_t length = 0;
  if (TIFFFieldPassCount(field) != 0) {
    if (TIFFGetField(handle_, tag, &length, &text) == 0 || text == nullptr) return "";
    return {text, strnlen(text, length)};
  }
  return TIFFGetField(handle_, tag, &text) != 0 && text != nullptr ? text : "";
}

std::vector<double> TiffFile::GetDoubles(std::uint32_t tag) const {
  const TIFFField* field = TIFFFindField(handle_, tag, TIFF_DOUBLE);
  if (field == nullptr || TIFFFieldPassCount(field) == 0) return {};
  const auto get = [&](auto count) {
    const double* values = nullptr;
    if (TIFFGetField(handle_, tag, &count, &values) == 0) return std::vector<double>();
    return std::vector(values, values + count);
  };
  return TIFFFieldSetGetCountSize(field) == 2 ? get(std::uint16_t{0}) : get(std::uint32_t{0});
}

void TiffFile::SetText(std::uint32_t tag, const std::string& text) const {
  // libtiff writes only the tags that it knows, and passes over one that it knows already.
  const TIFFFieldInfo field{tag,
                            TIFF_VARIABLE,
                            TIFF_VARIABLE,
                            TIFF_ASCII,
                            FIELD_CUSTOM,
                            1,
                            0,
                            const_cast<char*>("Custom")};
  Require(TIFFMergeFieldInfo(handle_, &field, 1) == 0 &&
          TIFFSetField(handle_, tag, text.c_str()) != 0);
}

Size TiffFile::size() const {
  const Size size{Long(TIFFTAG_IMAGEWIDTH), Long(TIFFTAG_IMAGELENGTH)};
  Require(size.area() > 0);
  return size;
}

Size TiffFile::block_size() const {
  const Size whole = size();
  const Size block = TIFFIsTiled(handle_) != 0
                         ? Size{Long(TIFFTAG_TILEWIDTH), Long(TIFFTAG_TILELENGTH)}
                         : Size{whole.width, std::min(Long(TIFFTAG_ROWSPERSTRIP), whole.height)};
  Require(block.area() > 0 && block.area() <= kMaxImagePixels);
  return block;
}

bool TiffFile::ReadBlock(int x, int y, int band, std::span<std::uint8_t> out) {
  const bool tiled = TIFFIsTiled(handle_) != 0;
  const auto plane = static_cast<std::uint16_t>(band);
  const std::uint32_t block =
      tiled ? TIFFComputeTile(handle_, x, y, 0, plane) : TIFFComputeStrip(handle_, y, plane);
  int missing = 0;
  if (TIFFGetStrileByteCountWithErr(handle_, block, &missing) == 0 && missing == 0) return false;
  message_.clear();
  if (plane_.strip_shift != 0) {
    const std::uint64_t start = TIFFGetStrileOffset(handle_, block) + plane_.strip_shift;
    Require(start <= bytes_.size() && out.size() <= bytes_.size() - start);
    // A copy, since libtiff may reverse the bits of its input in place.
    std::vector stored(std::from_range, bytes_.subspan(start, out.size()));
    Require(TIFFReadFromUserBuffer(handle_, block, stored.data(), std::ssize(stored), out.data(),
                                   std::ssize(out)) != 0);
    return true;
  }
  const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  Require(read(handle_, block, out.data(), std::ssize(out)) == std::ssize(out) && message_.empty());
  return true;
}

}  // namespace fcnseg
