#include "image/tiff_raster.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/mapped_file.h"
#include "base/problems.h"
#include "image/tiff.h"
#include "image/tiff_file.h"

namespace fcnseg {
namespace {

// Without mapping, since the pages of a mapped file would count as this process's memory.
constexpr const char* kReadMode = "rm";

// Whether any directory is large enough to be a big raster, or to be refused. One pass tells, while
// opening a page walks all those before it.
bool HasLargeDirectory(const std::filesystem::path& path) {
  const TiffFile file(path, kReadMode);
  do {
    const Size size{file.Long(TIFFTAG_IMAGEWIDTH), file.Long(TIFFTAG_IMAGELENGTH)};
    if (size.area() > kBigRasterPixels || std::max(size.width, size.height) > kMaxRasterSide) {
      return true;
    }
  } while (TIFFReadDirectory(file.handle()) != 0);
  return false;
}

std::vector<int> EvenCuts(int length) {
  const Index parts = CeilDiv(length, kRasterWindowSide);
  std::vector<int> places;
  for (Index i = 0; i <= parts; ++i) places.push_back(static_cast<int>(i * length / parts));
  return places;
}

}  // namespace

TiffRaster::TiffRaster(std::filesystem::path path, Page page)
    : path_(std::move(path)), page_(std::move(page)) {
  const MappedFile mapped(path_);
  Blaming(path_, [&] {
    TiffFile file(mapped.bytes(), {page_.offset});
    size_ = file.size();
    if (std::max(size_.width, size_.height) > kMaxRasterSide) {
      throw Error({.cause = fmt::format("is {}, over the limit of {} pixels a side",
                                        ToString(size_), kMaxRasterSide),
                   .remedy = "Cut it into tiles."});
    }
    // A turned picture no longer lies where its windows do.
    big_ = size_.area() > kBigRasterPixels &&
           file.Short(TIFFTAG_ORIENTATION) <= ORIENTATION_TOPLEFT && ReadsByWindows(file);
  });
}

// The file is mapped anew for each window, so that its pages do not add up in this process's
// memory.
Photo TiffRaster::Read(Rect window, AlphaMode alpha_mode) const {
  Page page = page_;
  page.window = window;
  return ReadPhoto(path_, page, alpha_mode);
}

Photo TiffRaster::ReadSample(AlphaMode alpha_mode) const {
  constexpr int kRows = 16;
  Photo sample;
  for (int i = 0; i < kRows; ++i) {
    const int top = (2 * i + 1) * size_.height / (2 * kRows);
    Photo row = Read({0, top, {size_.width, 1}}, alpha_mode);
    sample.validity.is_declared |= row.validity.is_declared;
    std::visit(
        [&]<typename T>(const Raster<T>& samples) {
          if (i == 0) sample.pixels = Raster<T>({size_.width, kRows}, samples.channels);
          Paste(samples.view(), std::get<Raster<T>>(sample.pixels).view(), 0, i);
        },
        row.pixels);
  }
  return sample;
}

std::vector<Page> ListParts(const std::filesystem::path& file) {
  std::vector<Page> pages = ListPages(file);
  if (!IsTiffFile(file) || !Blaming(file, [&] { return HasLargeDirectory(file); })) return pages;
  std::vector<Page> windows;
  for (Page page : pages) {
    const TiffRaster raster(file, page);
    if (!raster.big()) {
      windows.push_back(page);
      continue;
    }
    const std::vector<int> xs = EvenCuts(raster.size().width);
    const std::vector<int> ys = EvenCuts(raster.size().height);
    for (std::size_t j = 1; j < ys.size(); ++j) {
      for (std::size_t i = 1; i < xs.size(); ++i) {
        page.window = {xs[i - 1], ys[j - 1], {xs[i] - xs[i - 1], ys[j] - ys[j - 1]}};
        windows.push_back(page);
      }
    }
  }
  return windows;
}

}  // namespace fcnseg
