#pragma once

#include <filesystem>
#include <vector>

#include "image/photo.h"

namespace fcnseg {

// A TIFF of more pixels is a big raster, such as a map or a slide, and is never held whole.
inline constexpr std::int64_t kBigRasterPixels = std::int64_t{8192} * 8192;
inline constexpr int kMaxRasterSide = 500'000;
// Training and scoring take a big raster as windows of at most this side.
inline constexpr int kRasterWindowSide = 1024;

// One picture of a TIFF file, read window by window by any threads. All failures throw Error.
class TiffRaster {
 public:
  TiffRaster(std::filesystem::path path, Page page);

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] bool big() const { return big_; }

  [[nodiscard]] Photo Read(Rect window, AlphaMode alpha_mode = AlphaMode::kDetect) const;
  // A few rows from all over it, to learn the range of the samples. Of the validity, only
  // `is_declared` is set.
  [[nodiscard]] Photo ReadSample(AlphaMode alpha_mode = AlphaMode::kDetect) const;

 private:
  std::filesystem::path path_;
  Page page_;
  Size size_;
  bool big_ = false;
};

// The file's pages, with each big raster cut into windows of nearly one size. Throws Error.
[[nodiscard]] std::vector<Page> ListParts(const std::filesystem::path& file);

}  // namespace fcnseg
