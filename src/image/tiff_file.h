#pragma once

#include <tiffio.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "image/decoded.h"
#include "image/page.h"

namespace fcnseg {

// libtiff over bytes in memory or a file, silent, at one directory. Faults throw Error without a
// file.
class TiffFile {
 public:
  // Opens `plane` directly, or the first directory by default.
  explicit TiffFile(Bytes bytes, TiffPlane plane = {});
  // `mode` is TIFFOpen's.
  TiffFile(const std::filesystem::path& file, const char* mode);
  ~TiffFile() { TIFFClose(handle_); }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* handle() const { return handle_; }
  [[nodiscard]] const std::string& message() const { return message_; }
  // Throws with libtiff's last message.
  void Require(bool succeeded) const;

  // A tag's value, or TIFF's default for it, or `fallback`.
  [[nodiscard]] int Short(std::uint32_t tag, std::uint16_t fallback = 0) const;
  [[nodiscard]] int Long(std::uint32_t tag) const;
  [[nodiscard]] std::string Text(std::uint32_t tag) const;
  [[nodiscard]] std::vector<double> GetDoubles(std::uint32_t tag) const;

  // For a tag that libtiff may not know.
  void SetText(std::uint32_t tag, const std::string& text) const;

  [[nodiscard]] Size size() const;
  // Of a tile or a strip.
  [[nodiscard]] Size block_size() const;
  // Fills `out` with the first rows of the block that starts at this pixel. Gives false for a
  // block that the file leaves out, as GDAL does with those that hold no data.
  [[nodiscard]] bool ReadBlock(int x, int y, int band, std::span<std::uint8_t> out);

 private:
  Bytes bytes_;
  TiffPlane plane_;
  std::uint64_t position_ = 0;
  std::string message_;
  TIFF* handle_ = nullptr;
};

}  // namespace fcnseg
