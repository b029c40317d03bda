#include "image/image_writer.h"

#include <png.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "base/problems.h"
#include "base/rect.h"
#include "fcnseg/error.h"
#include "geo/geo_dataset.h"
#include "image/jpeg.h"
#include "image/png.h"
#include "image/tiff_file.h"

namespace fcnseg {
namespace {

[[noreturn]] void ThrowWriteError(const std::filesystem::path& file, const std::string& detail) {
  throw Error({file, "cannot be written (" + detail + ")",
               "Check the folder's permissions and free space."});
}

void SetPalette(TIFF* tiff, const std::vector<Rgb>& palette, int bits) {
  std::array<std::vector<std::uint16_t>, 3> levels;
  for (const auto& [red, green, blue] : palette) {
    for (int c = 0; const int level : {red, green, blue}) levels[c++].push_back(257 * level);
  }
  for (auto& channel : levels) channel.resize(std::size_t{1} << bits);
  TIFFSetField(tiff, TIFFTAG_COLORMAP, levels[0].data(), levels[1].data(), levels[2].data());
}

}  // namespace

std::vector<std::uint8_t> EncodePng(const Picture& picture) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(SizeOf(picture).width),
                  .height = static_cast<png_uint_32>(SizeOf(picture).height),
                  .format = PNG_FORMAT_GRAY,
                  .flags = PNG_IMAGE_FLAG_FAST};
  if (ChannelsOf(picture) >= 3) image.format |= PNG_FORMAT_FLAG_COLOR;
  if (ChannelsOf(picture) == 4) image.format |= PNG_FORMAT_FLAG_ALPHA;
  if (!std::holds_alternative<Image>(picture)) image.format |= PNG_FORMAT_FLAG_LINEAR;
  const void* pixels =
      std::visit([](const auto& raster) -> const void* { return raster.values.data(); }, picture);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  const auto bytes = std::make_unique_for_overwrite<std::uint8_t[]>(size);
  if (png_image_write_to_memory(&image, bytes.get(), &size, 0, pixels, 0, nullptr) == 0) {
    throw Error({.cause = std::string("cannot be encoded: ") + image.message});
  }
  return {bytes.get(), bytes.get() + size};
}

ImageWriter::ImageWriter(std::filesystem::path path, Size size, ImageStyle style)
    : path_(std::move(path)), size_(size), style_(std::move(style)), file_(path_) {}

ImageWriter::~ImageWriter() = default;

void ImageWriter::Append(const Picture& rows) {
  const bool labels = !style_.palette.empty();
  if (path_.extension() == ".jpg") return file_.Write(EncodeJpeg(std::get<Image>(rows)));
  if (path_.extension() == ".png") {
    // The palette needs an entry for the no-data value. Beyond 256 entries, samples have 16 bits.
    if (labels && style_.no_data) style_.palette.resize(*style_.no_data + 1);
    return file_.Write(labels
                           ? EncodeLabelsPng(std::get<LabelMap>(rows), style_.palette, style_.tags)
                           : EncodePng(rows));
  }
  if (const auto* bytes = std::get_if<Image>(&rows)) return AppendTiles(*bytes);
  const auto& wide = std::get<LabelMap>(rows);
  if (!labels || NoDataFor(style_.palette.size()) == kIgnoreLabel) return AppendTiles(wide);
  Image narrow(wide.size);
  std::ranges::transform(wide.values, narrow.values.begin(),
                         [](Label label) { return static_cast<std::uint8_t>(label); });
  AppendTiles(narrow);
}

void ImageWriter::Commit(IfExists if_exists) {
  if (tiff_) Require(TIFFFlush(tiff_->handle()) != 0);
  tiff_.reset();
  if (!style_.georeference.empty()) {
    const std::string aux_xml =
        Blaming(path_, [&] { return WriteGeoreference(file_.draft(), style_.georeference); });
    if (!aux_xml.empty()) WriteFile(path_.string() + ".aux.xml", aux_xml, if_exists);
  }
  file_.Commit(if_exists);
}

template <typename T>
void ImageWriter::AppendTiles(const Raster<T>& rows) {
  if (!tiff_) OpenTiff(rows.channels, 8 * sizeof(T));
  for (int top = 0; top < rows.size.height; top += kTileSide) {
    for (int left = 0; left < size_.width; left += kTileSide) {
      Raster<T> tile = Cut(rows, {left, top, {kTileSide, kTileSide}});
      Require(TIFFWriteTile(tiff_->handle(), tile.values.data(), left, top_ + top, 0, 0) > 0);
    }
  }
  top_ += rows.size.height;
}

void ImageWriter::OpenTiff(int channels, int bits) try {
  // Classic TIFF ends at 4 GB, and noise does not compress.
  const bool big = size_.area() * channels * bits / 8 > 3'500'000'000;
  tiff_ = std::make_unique<TiffFile>(file_.draft(), big ? "w8" : "w");
  TIFF* tiff = tiff_->handle();
  const int plain = channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
  for (const auto& [tag, value] : std::initializer_list<std::pair<std::uint32_t, int>>{
           {TIFFTAG_IMAGEWIDTH, size_.width},
           {TIFFTAG_IMAGELENGTH, size_.height},
           {TIFFTAG_TILEWIDTH, kTileSide},
           {TIFFTAG_TILELENGTH, kTileSide},
           {TIFFTAG_SAMPLESPERPIXEL, channels},
           {TIFFTAG_BITSPERSAMPLE, bits},
           {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
           {TIFFTAG_PHOTOMETRIC, style_.palette.empty() ? plain : PHOTOMETRIC_PALETTE},
           {TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE},
           {TIFFTAG_ZIPQUALITY, 2},
           {TIFFTAG_PREDICTOR, channels >= 3 ? PREDICTOR_HORIZONTAL : PREDICTOR_NONE}}) {
    Require(TIFFSetField(tiff, tag, value) != 0);
  }
  if (channels == 4) {
    const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  }
  if (!style_.palette.empty()) SetPalette(tiff, style_.palette, bits);
  if (!style_.tags.empty()) {
    TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION,
                 nlohmann::json(style_.tags).dump(-1, ' ', true).c_str());
  }
  if (style_.no_data) tiff_->SetText(TIFFTAG_GDAL_NODATA, std::to_string(*style_.no_data));
} catch (const Error&) {
  // TiffFile reports every failure as a corrupt input.
  ThrowWriteError(path_, std::generic_category().message(errno));
}

void ImageWriter::Require(bool written) const {
  if (!written) ThrowWriteError(path_, tiff_->message());
}

}  // namespace fcnseg
