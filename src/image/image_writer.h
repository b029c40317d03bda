#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "base/atomic_file.h"
#include "geo/georeference.h"
#include "image/decoded.h"

namespace fcnseg {

class TiffFile;

// What a file says besides its pixels.
struct ImageStyle {
  std::vector<Rgb> palette;   // If any, the pixels are a LabelMap.
  TextTags tags;              // Kept only with a palette.
  Georeference georeference;  // Only a TIFF file holds it.
  // Declared only in a TIFF file. With a palette, labels may then be kIgnoreLabel.
  std::optional<int> no_data;
};

// 8-bit grey, RGB or RGBA, or 16-bit grey. Throws Error without a file.
[[nodiscard]] std::vector<std::uint8_t> EncodePng(const Picture& picture);

// Writes such a picture as PNG, JPEG or TIFF, by the file's extension. The file appears only when
// it is committed. All failures throw Error.
class ImageWriter {
 public:
  static constexpr int kTileSide = 256;

  ImageWriter(std::filesystem::path path, Size size, ImageStyle style);
  ~ImageWriter();

  // All rows at once; or, for TIFF, a multiple of kTileSide rows each time but the last.
  void Append(const Picture& rows);
  void Commit(IfExists if_exists);

 private:
  template <typename T>
  void AppendTiles(const Raster<T>& rows);
  void OpenTiff(int channels, int bits);
  void Require(bool written) const;

  std::filesystem::path path_;
  Size size_;
  ImageStyle style_;
  AtomicFile file_;
  std::unique_ptr<TiffFile> tiff_;
  int top_ = 0;
};

// What kIgnoreLabel is stored as in a file with so many classes.
[[nodiscard]] constexpr int NoDataFor(std::size_t classes) {
  return classes <= 255 ? 255 : kIgnoreLabel;
}

}  // namespace fcnseg
