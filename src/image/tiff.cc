#include "image/tiff.h"

#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/machine.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "image/tiff_file.h"

namespace fcnseg {
namespace {

[[noreturn]] void ThrowUnsupported(const std::string& what) {
  throw Error({.cause = fmt::format("has {}, which is not supported", what),
               .remedy = "Convert it to 8-bit, 16-bit or float samples of grey, RGB or bands."});
}

template <typename Stored>
Stored SampleAt(const std::uint8_t* row, Index index) {
  Stored value{};
  std::memcpy(&value, row + index * sizeof value, sizeof value);
  return value;
}

float HalfToFloat(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  if (exponent == 31) return std::numeric_limits<float>::quiet_NaN();
  const float magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  return bits >= 0x8000 ? -magnitude : magnitude;
}

// TiffWriter keeps them in the description, as a JSON object of strings.
TextTags ParseTags(const std::string& description) {
  TextTags tags;
  if (!description.starts_with("{\"fcnseg.")) return tags;
  const auto json = nlohmann::json::parse(description, nullptr, false);
  for (const auto& [key, value] : json.items()) {
    if (value.is_string()) tags[key] = value;
  }
  return tags;
}

// The first band that the file calls alpha, or -1.
int FindAlphaBand(const TiffFile& file) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(file.handle(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  const int first_extra_band = file.Short(TIFFTAG_SAMPLESPERPIXEL) - count;
  for (int i = 0; i < count && first_extra_band > 0; ++i) {
    if (kinds[i] != EXTRASAMPLE_UNSPECIFIED) return first_extra_band + i;
  }
  return -1;
}

class PageReader {
 public:
  PageReader(TiffFile& file, Rect window)
      : file_(file), window_(window.size.area() > 0 ? window : Rect{.size = file.size()}) {
    if (bands_ > kMaxBandCount) ThrowUnsupported(fmt::format("over {} bands", kMaxBandCount));
    if (photometric_ == PHOTOMETRIC_YCBCR && compression_ == COMPRESSION_JPEG && !planar_) {
      TIFFSetField(file_.handle(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      photometric_ = PHOTOMETRIC_RGB;
    }
  }

  [[nodiscard]] bool ReadsByWindows() const {
    constexpr Index kMostBlockPixels = 1 << 25;
    return !NeedsConverting() && file_.block_size().area() <= kMostBlockPixels;
  }

  Decoded Read() {
    RequireWithinPixelLimit(size_);
    RequireMemoryFor(size_.area() * bands_ * bits_ / 32, size_);
    file_.Require(Intersection(window_, {.size = file_.size()}) == window_);
    Decoded decoded{.orientation = std::clamp(file_.Short(TIFFTAG_ORIENTATION), 1, 8),
                    .lossy = compression_ == COMPRESSION_JPEG || compression_ == COMPRESSION_OJPEG,
                    .tags = ParseTags(file_.Text(TIFFTAG_IMAGEDESCRIPTION)),
                    .no_data = no_data_};
    if (NeedsConverting()) {
      decoded.pixels = ReadConverted();
      return decoded;
    }
    decoded.pixels = ReadSamples();
    if (IsCmyk()) {
      auto& inks = std::get<Image>(decoded.pixels);
      for (std::uint8_t& ink : inks.values) ink = 255 - ink;
      decoded.pixels = InkToRgb(inks);
      return decoded;
    }
    const int alpha_band = FindAlphaBand(file_);
    const int color_band_count = photometric_ == PHOTOMETRIC_RGB ? 3 : 1;
    if (bands_ == color_band_count + 1 && alpha_band == color_band_count) {
      decoded.alpha = bands_ == 4 ? Alpha::kDoubtful : Alpha::kPresent;
    } else {
      decoded.alpha_band = alpha_band;
    }
    auto* bytes = std::get_if<Image>(&decoded.pixels);
    if (bytes == nullptr) return decoded;
    if (photometric_ == PHOTOMETRIC_PALETTE) {
      decoded.palette = Palette();
    } else if (bits_ < 8 || photometric_ == PHOTOMETRIC_MINISWHITE) {
      StretchGreys(*bytes);
      decoded.bit_depth = bits_;
      decoded.inverted = photometric_ == PHOTOMETRIC_MINISWHITE;
    }
    return decoded;
  }

 private:
  [[nodiscard]] bool IsUnsigned(int bits) const {
    return bits_ == bits && (format_ == SAMPLEFORMAT_UINT || format_ == SAMPLEFORMAT_VOID);
  }

  [[nodiscard]] bool IsCmyk() const {
    return photometric_ == PHOTOMETRIC_SEPARATED && IsUnsigned(8) && bands_ >= 4;
  }

  [[nodiscard]] bool NeedsConverting() const {
    return photometric_ > PHOTOMETRIC_MASK && !IsCmyk();
  }

  [[nodiscard]] std::vector<Rgb> Palette() const {
    const std::uint16_t* red = nullptr;
    const std::uint16_t* green = nullptr;
    const std::uint16_t* blue = nullptr;
    if (TIFFGetField(file_.handle(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) return {};
    const auto high = [](std::uint16_t level) { return static_cast<std::uint8_t>(level >> 8); };
    std::vector<Rgb> palette(256);
    for (int i = 0; i < 1 << bits_; ++i) palette[i] = {high(red[i]), high(green[i]), high(blue[i])};
    return palette;
  }

  // To 0 for black and 255 for white.
  void StretchGreys(Image& image) const {
    const int top = (1 << bits_) - 1;
    const bool inverted = photometric_ == PHOTOMETRIC_MINISWHITE;
    for (std::uint8_t& value : image.values) {
      value = static_cast<std::uint8_t>((inverted ? top - value : value) * 255 / top);
    }
  }

  // Colour spaces that libtiff turns into RGB itself.
  Image ReadConverted() {
    file_.Require(size_ == file_.size());
    std::vector<std::uint32_t> packed(size_.area());
    // Asking for the file's own orientation leaves the rows as they are stored.
    file_.Require(TIFFReadRGBAImageOriented(file_.handle(), size_.width, size_.height,
                                            packed.data(), file_.Short(TIFFTAG_ORIENTATION),
                                            1) != 0);
    Image rgb(size_, 3);
    std::uint8_t* out = rgb.values.data();
    for (const std::uint32_t pixel : packed) {
      for (int c = 0; c < 3; ++c) *out++ = static_cast<std::uint8_t>(pixel >> (8 * c));
    }
    return rgb;
  }

  Picture ReadSamples() {
    if (IsUnsigned(8)) return ReadBlocks<std::uint8_t>(SampleAt<std::uint8_t>);
    if (IsUnsigned(16)) return ReadBlocks<std::uint16_t>(SampleAt<std::uint16_t>);
    if (IsUnsigned(bits_) && bits_ < 16) {
      const auto unpack = [bits = bits_](const std::uint8_t* row, Index index) {
        int value = 0;
        for (Index bit = index * bits; bit < (index + 1) * bits; ++bit) {
          value = (value << 1) | ((row[bit / 8] >> (7 - bit % 8)) & 1);
        }
        return value;
      };
      if (bits_ < 8) return ReadBlocks<std::uint8_t>(unpack);
      return ReadBlocks<std::uint16_t>(unpack);
    }
    return ReadFloats();
  }

  Raster<float> ReadFloats() {
    if (IsUnsigned(32)) return ReadBlocks<float>(SampleAt<std::uint32_t>);
    if (IsUnsigned(64)) return ReadBlocks<float>(SampleAt<std::uint64_t>);
    if (format_ == SAMPLEFORMAT_INT) {
      if (bits_ == 8) return ReadBlocks<float>(SampleAt<std::int8_t>);
      if (bits_ == 16) return ReadBlocks<float>(SampleAt<std::int16_t>);
      if (bits_ == 32) return ReadBlocks<float>(SampleAt<std::int32_t>);
      if (bits_ == 64) return ReadBlocks<float>(SampleAt<std::int64_t>);
    } else if (format_ == SAMPLEFORMAT_IEEEFP) {
      if (bits_ == 32) return ReadBlocks<float>(SampleAt<float>);
      if (bits_ == 64) return ReadBlocks<float>(SampleAt<double>);
      if (bits_ == 16) {
        return ReadBlocks<float>([](const std::uint8_t* row, Index index) {
          return HalfToFloat(SampleAt<std::uint16_t>(row, index));
        });
      }
    }
    ThrowUnsupported(fmt::format("sample format {} with {} bits", format_, bits_));
  }

  // A block is a strip or a tile, of all bands or of one.
  template <typename T, typename Sample>
  Raster<T> ReadBlocks(const Sample& sample) {
    const Size block = file_.block_size();
    const int together = planar_ ? 1 : bands_;
    const Index row_bytes = CeilDiv(Index{block.width} * together * bits_, 8);
    RequireMemoryFor(row_bytes * block.height / 4, block);
    std::vector<std::uint8_t> buffer(row_bytes * block.height);
    Raster<T> raster(size_, bands_);
    const double blank = no_data_.value_or(0);
    const bool fits = std::is_floating_point_v<T> || (blank >= 0 && blank < std::ldexp(1, bits_));
    const auto absent = static_cast<T>(fits ? blank : 0);
    for (int band = 0; band < bands_; band += together) {
      for (int top = window_.top / block.height * block.height; top < window_.bottom();
           top += block.height) {
        for (int left = window_.left / block.width * block.width; left < window_.right();
             left += block.width) {
          const Rect part = Intersection({left, top, block}, window_);
          const int rows = std::min(block.height, file_.size().height - top);
          const bool stored =
              file_.ReadBlock(left, top, band, std::span(buffer).first(rows * row_bytes));
          const Index first = Index{part.left - left} * together;
          const Index count = Index{part.size.width} * together;
          const Index step = bands_ / together;
          for (int y = part.top; y < part.bottom(); ++y) {
            const std::uint8_t* row = &buffer[(y - top) * row_bytes];
            T* out = raster.At(part.left - window_.left, y - window_.top) + band;
            for (Index i = 0; i < count; ++i) {
              out[i * step] = stored ? static_cast<T>(sample(row, first + i)) : absent;
            }
          }
        }
      }
    }
    return raster;
  }

  TiffFile& file_;
  Rect window_;
  Size size_ = window_.size;
  int bands_ = file_.Short(TIFFTAG_SAMPLESPERPIXEL);
  int bits_ = file_.Short(TIFFTAG_BITSPERSAMPLE);
  int format_ = file_.Short(TIFFTAG_SAMPLEFORMAT);
  int compression_ = file_.Short(TIFFTAG_COMPRESSION);
  int photometric_ = file_.Short(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  std::optional<double> no_data_ = ParseNumber<double>(file_.Text(TIFFTAG_GDAL_NODATA));
  bool planar_ = file_.Short(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
};

}  // namespace

Decoded DecodeTiff(TiffFile& file, Rect window) { return PageReader(file, window).Read(); }

bool ReadsByWindows(TiffFile& file) { return PageReader(file, {}).ReadsByWindows(); }

}  // namespace fcnseg
