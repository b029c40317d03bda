#include "image/decode.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <mutex>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/mapped_file.h"
#include "base/problems.h"
#include "base/text.h"
#include "image/geo_metadata.h"
#include "image/image_files.h"
#include "image/jpeg.h"
#include "image/opencv_view.h"
#include "image/orientation.h"
#include "image/png.h"
#include "image/tiff_pages.h"

namespace fcnseg {
namespace {

namespace logging = cv::utils::logging;
using std::string_view_literals::operator""sv;

bool StartsWithAny(Bytes bytes, std::initializer_list<std::string_view> signatures) {
  return std::ranges::any_of(signatures, [&](auto s) { return AsText(bytes).starts_with(s); });
}

template <typename T>
Raster<T> FromOpenCv(const cv::Mat& stored) {
  Raster<T> raster({stored.cols, stored.rows}, stored.channels());
  cv::Mat out = AsMat(raster);
  if (stored.channels() < 3) {
    stored.copyTo(out);
  } else {
    cv::cvtColor(stored, out, stored.channels() == 4 ? cv::COLOR_BGRA2RGBA : cv::COLOR_BGR2RGB);
  }
  return raster;
}

// OpenCV logs a bad file, and has one log level for the whole process, which is the host's to set.
class OpenCvSilence {
 public:
  OpenCvSilence() {
    const std::scoped_lock lock(mutex_);
    if (holders_++ == 0) level_ = logging::setLogLevel(logging::LOG_LEVEL_SILENT);
  }
  ~OpenCvSilence() {
    const std::scoped_lock lock(mutex_);
    if (--holders_ == 0) logging::setLogLevel(level_);
  }
  OpenCvSilence(const OpenCvSilence&) = delete;
  OpenCvSilence& operator=(const OpenCvSilence&) = delete;

 private:
  static inline std::mutex mutex_;
  static inline int holders_ = 0;
  static inline logging::LogLevel level_{};
};

Decoded DecodeWithOpenCv(Bytes bytes) {
  if (bytes.size() > INT_MAX) {
    throw Error({.cause = "is over 2 GB", .remedy = "Cut it into tiles."});
  }
  const OpenCvSilence silence;
  std::vector<cv::Mat> frames;
  try {
    const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
    cv::imdecodemulti({data, static_cast<int>(bytes.size())}, cv::IMREAD_UNCHANGED, frames, {0, 2});
  } catch (const cv::Exception& error) {
    ThrowCorrupt(error.err);
  }
  if (frames.empty()) ThrowCorrupt("it cannot be decoded");
  if (frames.size() > 1) ThrowAnimated();
  const cv::Mat& stored = frames[0];
  RequireWithinPixelLimit({stored.cols, stored.rows});
  return {.pixels = stored.depth() == CV_8U ? Picture(FromOpenCv<std::uint8_t>(stored))
                                            : Picture(FromOpenCv<std::uint16_t>(stored)),
          .alpha = stored.channels() % 2 == 0 ? Alpha::kPresent : Alpha::kNone};
}

Decoded DecodeWebp(Bytes bytes) {
  constexpr std::size_t kFileHeader = 12;
  constexpr std::size_t kChunkHeader = 8;
  Decoded decoded = DecodeWithOpenCv(bytes);
  const std::string_view data = AsText(bytes);
  for (std::size_t at = kFileHeader; at + kChunkHeader <= data.size();) {
    std::uint32_t length = 0;
    std::memcpy(&length, &data[at + 4], sizeof length);
    const std::string_view name = data.substr(at, 4);
    std::string_view body = data.substr(at + kChunkHeader, length);
    if (name == "VP8 ") decoded.lossy = true;
    if (name == "EXIF") {
      if (body.starts_with("Exif\0\0"sv)) body.remove_prefix(6);
      decoded.orientation =
          ExifOrientation({reinterpret_cast<const std::uint8_t*>(body.data()), body.size()});
    }
    at += kChunkHeader + RoundUp<std::size_t>(length, 2);
  }
  return decoded;
}

// The content decides first: a phone may save a JPEG file under the extension .heic.
Decoded DecodeOrNameFormat(const std::filesystem::path& file, Bytes bytes, const Page& page) try {
  return DecodeBytes(bytes, page);
} catch (const Error&) {
  if (!HasUnreadImageExtension(file)) throw;
  throw Error({.cause = fmt::format("is {}, which is not read", DescribeUnreadImageFormat(file)),
               .remedy = "Convert it to PNG, JPEG or TIFF."});
}

}  // namespace

bool IsTiff(Bytes bytes) {
  return StartsWithAny(bytes, {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv});
}

bool IsPng(Bytes bytes) { return StartsWithAny(bytes, {"\x89PNG"}); }

Decoded DecodeBytes(Bytes bytes, const Page& page) {
  if (IsJpeg(bytes)) return DecodeJpeg(bytes);
  if (IsPng(bytes)) return DecodePng(bytes);
  if (IsTiff(bytes)) return DecodeTiffPage(bytes, page);
  if (StartsWithAny(bytes, {"RIFF"})) return DecodeWebp(bytes);
  if (StartsWithAny(bytes, {"BM", "GIF8", "P1", "P2", "P3", "P4", "P5", "P6"})) {
    return DecodeWithOpenCv(bytes);
  }
  throw Error(
      {.cause = bytes.empty() ? "is empty" : "is not a PNG, JPEG, TIFF, BMP, WebP or GIF image",
       .remedy = "Save it again in one of the formats PNG or JPEG, or remove it."});
}

Decoded Decode(const std::filesystem::path& file, const Page& page) {
  // Only a TIFF is read in parts. A copy cannot be truncated while it is decoded.
  const MappedFile mapped(file, IsTiffFile(file) ? FileAccess::kMap : FileAccess::kCopy);
  return Blaming(file, [&] {
    Decoded decoded = DecodeOrNameFormat(file, mapped.bytes(), page);
    AddGeoValidity(file, mapped.bytes(), page, decoded);
    return decoded;
  });
}

bool IsTiffFile(const std::filesystem::path& file) {
  return Lowercase(file.extension().string()).starts_with(".tif") &&
         IsTiff(MappedFile(file).bytes());
}

std::vector<Page> ListPages(const std::filesystem::path& file) {
  if (!IsTiffFile(file)) return {Page{}};
  const MappedFile mapped(file);
  return Blaming(file, [&] { return FindTiffPages(mapped.bytes()); });
}

std::string PageStem(const std::filesystem::path& file, const Page& page) {
  std::string stem = file.stem().string();
  if (page.number > 0) stem += fmt::format("-{:04}", page.number);
  if (page.is_window()) stem += fmt::format("-x{}-y{}", page.window.left, page.window.top);
  return stem;
}

}  // namespace fcnseg
