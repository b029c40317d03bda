#include "image/png.h"

#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <string>

#include "fcnseg/error.h"
#include "image/orientation.h"
#include "image/png_rows.h"

// libpng reports errors by longjmp, which must not skip a destructor: the state of each job lives
// in an object outside the function that calls setjmp.
namespace fcnseg {
namespace {

constexpr std::size_t kPaletteSize = 256;

[[noreturn]] void OnError(png_structp png, png_const_charp message) {
  *static_cast<std::string*>(png_get_error_ptr(png)) = message;
  png_longjmp(png, 1);
}

void OnWarning(png_structp /*png*/, png_const_charp /*message*/) {}

class PngReader {
 public:
  explicit PngReader(Bytes bytes) : file_(bytes), rest_(bytes) {}
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  void Read(Decoded& decoded) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) ThrowCorrupt(message_);
    png_set_read_fn(png_, this, Supply);
    png_set_user_limits(png_, kMaxImagePixels, kMaxImagePixels);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_ALWAYS,
                                reinterpret_cast<png_const_bytep>("acTL"), 1);
    png_read_info(png_, info_);
    if (IsAnimated()) ThrowAnimated();
    const Size size{static_cast<int>(png_get_image_width(png_, info_)),
                    static_cast<int>(png_get_image_height(png_, info_))};
    RequireWithinPixelLimit(size);

    const bool usual = png_get_bit_depth(png_, info_) == 8 &&
                       png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE;
    if (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) {
      png_set_packing(png_);
      ReadPalette(decoded.palette);
    } else {
      decoded.bit_depth = std::min<int>(png_get_bit_depth(png_, info_), 8);
      png_set_expand_gray_1_2_4_to_8(png_);
      png_set_swap(png_);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    const int channels = png_get_channels(png_, info_);
    if (channels % 2 == 0) decoded.alpha = Alpha::kPresent;
    auto& image = std::get<Image>(decoded.pixels);
    image.size = size;
    image.channels = channels;
    if (!usual || !InflatePngRows(file_, image)) ReadRows(size, channels, passes, decoded.pixels);

    png_textp texts = nullptr;
    const int count = png_get_text(png_, info_, &texts, nullptr);
    for (const png_text& text : std::span(texts, count)) decoded.tags[text.key] = text.text;

    png_bytep exif = nullptr;
    png_uint_32 exif_size = 0;
    png_get_eXIf_1(png_, info_, &exif_size, &exif);
    decoded.orientation = ExifOrientation({exif, exif_size});
  }

 private:
  static void Supply(png_structp png, png_bytep out, std::size_t size) {
    Bytes& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "the file ends early");
    std::memcpy(out, rest.data(), size);
    rest = rest.subspan(size);
  }

  // APNG's acTL chunk, the only unknown one that is kept, starts with the frame count.
  [[nodiscard]] bool IsAnimated() const {
    png_unknown_chunkp chunks = nullptr;
    return png_get_unknown_chunks(png_, info_, &chunks) > 0 && chunks->size >= 4 &&
           png_get_uint_32(chunks->data) > 1;
  }

  void ReadRows(Size size, int channels, int passes, Picture& picture) {
    png_bytep pixels =
        png_get_bit_depth(png_, info_) == 8
            ? picture.emplace<Image>(size, channels).values.data()
            : reinterpret_cast<png_bytep>(
                  picture.emplace<Raster<std::uint16_t>>(size, channels).values.data());
    const std::size_t row_bytes = png_get_rowbytes(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < size.height; ++y) png_read_row(png_, pixels + y * row_bytes, nullptr);
    }
    png_read_end(png_, info_);
  }

  void ReadPalette(std::vector<Rgb>& palette) const {
    png_colorp entries = nullptr;
    int count = 0;
    png_get_PLTE(png_, info_, &entries, &count);
    palette.resize(kPaletteSize);
    for (int i = 0; i < count; ++i) {
      palette[i] = {entries[i].red, entries[i].green, entries[i].blue};
    }
  }

  Bytes file_;
  Bytes rest_;
  std::string message_;
  png_structp png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &message_, OnError, OnWarning);
  png_infop info_ = png_create_info_struct(png_);
};

class PngWriter {
 public:
  PngWriter() = default;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;

  void Write(const LabelMap& labels, std::span<const Rgb> colours, const TextTags& tags,
             std::vector<std::uint8_t>& out) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) throw Error({.cause = "cannot be encoded: " + message_});
    const auto [width, height] = labels.size;
    const bool indexed = colours.size() <= kPaletteSize;
    png_set_write_fn(png_, &out, Append, [](png_structp /*png*/) {});
    png_set_user_limits(png_, kMaxImagePixels, kMaxImagePixels);
    png_set_IHDR(png_, info_, width, height, indexed ? 8 : 16,
                 indexed ? PNG_COLOR_TYPE_PALETTE : PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (indexed) {
      for (const Rgb colour : colours) palette_.push_back({colour.red, colour.green, colour.blue});
      png_set_PLTE(png_, info_, palette_.data(), static_cast<int>(palette_.size()));
    }
    for (const auto& [key, value] : tags) {
      const png_text text{.compression = PNG_ITXT_COMPRESSION_zTXt,
                          .key = const_cast<char*>(key.c_str()),
                          .text = const_cast<char*>(value.c_str())};
      png_set_text(png_, info_, &text, 1);
    }
    // Masks are long runs: the fastest settings already make them tiny.
    png_set_filter(png_, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
    png_set_compression_level(png_, 1);
    png_write_info(png_, info_);
    png_set_swap(png_);

    row_.resize(width);
    for (int y = 0; y < height; ++y) {
      if (indexed) std::copy_n(labels.At(0, y), width, row_.begin());
      png_write_row(png_,
                    indexed ? row_.data() : reinterpret_cast<png_const_bytep>(labels.At(0, y)));
    }
    png_write_end(png_, nullptr);
  }

 private:
  static void Append(png_structp png, png_bytep data, std::size_t size) {
    auto& out = *static_cast<std::vector<std::uint8_t>*>(png_get_io_ptr(png));
    out.insert(out.end(), data, data + size);
  }

  std::string message_;
  std::vector<png_color> palette_;
  std::vector<std::uint8_t> row_;
  png_structp png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, &message_, OnError, OnWarning);
  png_infop info_ = png_create_info_struct(png_);
};

}  // namespace

Decoded DecodePng(Bytes bytes) {
  Decoded decoded;
  PngReader(bytes).Read(decoded);
  return decoded;
}

std::vector<std::uint8_t> EncodeLabelsPng(const LabelMap& labels, std::span<const Rgb> colours,
                                          const TextTags& tags) {
  std::vector<std::uint8_t> bytes;
  PngWriter().Write(labels, colours, tags, bytes);
  return bytes;
}

}  // namespace fcnseg
