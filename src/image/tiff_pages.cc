#include "image/tiff_pages.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/machine.h"
#include "fcnseg/error.h"
#include "image/tiff.h"
#include "image/tiff_axes.h"
#include "image/tiff_file.h"

namespace fcnseg {
namespace {

// ImageJ and tifffile write only the first directory of a large stack, and all planes after its
// strips. Empty if the file is no such stack.
std::vector<TiffPlane> FindContiguousPlanes(const TiffFile& file, Index declared_count,
                                            std::uint64_t file_size) {
  TIFF* const tiff = file.handle();
  if (declared_count < 2 || TIFFLastDirectory(tiff) == 0 || TIFFIsTiled(tiff) != 0 ||
      file.Short(TIFFTAG_COMPRESSION) != COMPRESSION_NONE) {
    return {};
  }
  const bool planar = file.Short(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::uint64_t plane_size = TIFFVStripSize64(tiff, file.size().height) *
                                   (planar ? file.Short(TIFFTAG_SAMPLESPERPIXEL) : 1);
  const std::uint64_t directory = TIFFCurrentDirOffset(tiff);
  const std::uint64_t first_strip = TIFFGetStrileOffset(tiff, 0);
  if (plane_size == 0 || directory > first_strip || first_strip > file_size) return {};
  const auto stored_count = static_cast<Index>((file_size - first_strip) / plane_size);
  // A plane that another tool extracted keeps the stack's description.
  if (stored_count < 2) return {};
  if (stored_count < declared_count) {
    ThrowCorrupt(fmt::format("it declares {} planes, but holds {}", declared_count, stored_count));
  }
  std::vector<TiffPlane> planes(declared_count);
  for (std::size_t i = 0; i < planes.size(); ++i) planes[i] = {directory, i * plane_size};
  return planes;
}

// Walks all directories, and leaves out thumbnails, masks and pyramid levels.
std::vector<TiffPlane> FindDirectoryPlanes(const TiffFile& file) {
  const Size first = file.size();
  // Slide scanners do not mark their pyramids' levels and thumbnails, but do write tiles.
  const auto is_level = [first, tiled = TIFFIsTiled(file.handle()) != 0](Size size) {
    const double width_ratio = static_cast<double>(size.width) / first.width;
    const double height_ratio = static_cast<double>(size.height) / first.height;
    return tiled && width_ratio < 0.6 && std::abs(width_ratio / height_ratio - 1) < 0.02;
  };
  std::vector<TiffPlane> planes = {{TIFFCurrentDirOffset(file.handle())}};
  while (TIFFLastDirectory(file.handle()) == 0) {
    file.Require(TIFFReadDirectory(file.handle()) != 0);
    const bool derived = (file.Long(TIFFTAG_SUBFILETYPE) & ~FILETYPE_PAGE) != 0;
    if (!derived && !is_level(file.size())) planes.push_back({TIFFCurrentDirOffset(file.handle())});
  }
  return planes;
}

Decoded DecodePlane(Bytes bytes, TiffPlane plane, Rect window) {
  TiffFile file(bytes, plane);
  return DecodeTiff(file, window);
}

// Each plane's stored samples, whatever its lookup table, become the next channels.
template <typename T>
Raster<T> InterleavePlanes(Raster<T> first, Bytes bytes, const Page& page) {
  const Index channel_count = first.channels * std::ssize(page.planes);
  if (channel_count > kMaxBandCount) {
    throw Error(
        {.cause = fmt::format("declares {} channels, over the limit of {}", channel_count,
                              kMaxBandCount),
         .remedy = "If its planes are slices, set the channel count to 1 in its metadata."});
  }
  RequireMemoryFor(first.size.area() * channel_count * Index{sizeof(T)} / 4, first.size);
  Raster<T> joined(first.size, static_cast<int>(channel_count));
  const int samples_per_pixel = first.channels;
  Picture plane = std::move(first);
  for (int i = 0; i < std::ssize(page.planes); ++i) {
    if (i > 0) plane = DecodePlane(bytes, page.planes[i], page.window).pixels;
    const auto* source = std::get_if<Raster<T>>(&plane);
    if (source == nullptr || source->size != joined.size || source->channels != samples_per_pixel) {
      ThrowCorrupt(fmt::format("channel {} differs from the first in size or sample type", i + 1));
    }
    const View<T> target = joined.view().Slice(i * samples_per_pixel, samples_per_pixel);
    for (Index pixel = 0; pixel < joined.size.area(); ++pixel) {
      for (int c = 0; c < samples_per_pixel; ++c) {
        target.Pixel(pixel)[c] = source->view().Pixel(pixel)[c];
      }
    }
  }
  return joined;
}

}  // namespace

std::vector<Page> FindTiffPages(Bytes bytes) {
  const TiffFile file(bytes);
  const std::string description = file.Text(TIFFTAG_IMAGEDESCRIPTION);
  const int samples_per_pixel = file.Short(TIFFTAG_SAMPLESPERPIXEL);
  std::vector<TiffPlane> planes = FindContiguousPlanes(
      file, GetDeclaredPlaneCount(description, samples_per_pixel), bytes.size());
  const bool contiguous = !planes.empty();
  if (!contiguous) planes = FindDirectoryPlanes(file);

  std::vector<Page> pages;
  for (const auto& group : GroupChannelPlanes(description, samples_per_pixel, std::ssize(planes))) {
    Page& page = pages.emplace_back(Page{.offset = planes[group[0]].directory_offset});
    for (const Index index : group) page.planes.push_back(planes[index]);
  }
  if (pages.empty()) {
    if (planes.size() == 1) return {Page{}};
    for (const TiffPlane plane : planes) {
      Page& page = pages.emplace_back(Page{.offset = plane.directory_offset});
      if (contiguous) page.planes = {plane};
    }
  }
  if (pages.size() > 1) {
    for (int number = 1; Page& page : pages) page.number = number++;
  }
  return pages;
}

Decoded DecodeTiffPage(Bytes bytes, const Page& page) {
  const TiffPlane first = page.planes.empty() ? TiffPlane{page.offset} : page.planes[0];
  Decoded decoded = DecodePlane(bytes, first, page.window);
  if (page.planes.size() < 2) return decoded;
  decoded.pixels = std::visit(
      [&](auto& raster) -> Picture { return InterleavePlanes(std::move(raster), bytes, page); },
      decoded.pixels);
  decoded.palette.clear();
  decoded.alpha = Alpha::kNone;
  decoded.alpha_band = -1;
  return decoded;
}

}  // namespace fcnseg
