#include "image/jpeg.h"

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "base/hash.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "image/opencv_view.h"
#include "image/orientation.h"
#include "image/signature.h"

namespace fcnseg {
namespace {

// libjpeg reports errors by longjmp, which must not skip a destructor: all state lives here.
class JpegReader {
 public:
  JpegReader() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = Abort;
    errors_.emit_message = OnWarning;
  }
  ~JpegReader() { jpeg_destroy_decompress(&info_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  // Returns the full size.
  Size Read(Bytes bytes, bool skim, Decoded& decoded) {
    if (setjmp(jump_) != 0) ThrowCorrupt(message_.data());
    jpeg_create_decompress(&info_);
    jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&info_, TRUE);
    const Size size{static_cast<int>(info_.image_width), static_cast<int>(info_.image_height)};
    RequireWithinPixelLimit(size);
    decoded.orientation = Orientation();

    if (skim) {
      const int reduction = std::min(size.width, size.height) / ImageSignature::kDetailSide;
      info_.scale_denom = std::bit_floor<unsigned>(std::clamp(reduction, 1, DCTSIZE));
      info_.do_block_smoothing = FALSE;
      if (info_.jpeg_color_space == JCS_YCbCr) info_.out_color_space = JCS_GRAYSCALE;
    }
    jpeg_start_decompress(&info_);
    auto& image = std::get<Image>(decoded.pixels);
    image.Reshape({static_cast<int>(info_.output_width), static_cast<int>(info_.output_height)},
                  info_.output_components);
    while (info_.output_scanline < info_.output_height) {
      JSAMPROW row = image.At(0, info_.output_scanline);
      jpeg_read_scanlines(&info_, &row, 1);
    }
    jpeg_finish_decompress(&info_);
    if (image.channels == 2 || image.channels > 4) ThrowCorrupt("unknown colour space");
    return size;
  }

 private:
  [[noreturn]] static void Abort(j_common_ptr info) {
    auto* reader = static_cast<JpegReader*>(info->client_data);
    info->err->format_message(info, reader->message_.data());
    std::longjmp(reader->jump_, 1);
  }

  // Warnings about missing or undecodable data mean invented pixels. Cameras cause the others.
  static void OnWarning(j_common_ptr info, int level) {
    const int code = info->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
                          code == JWRN_BOGUS_ICC;
    if (level < 0 && !harmless) Abort(info);
  }

  [[nodiscard]] int Orientation() const {
    constexpr std::size_t kHeaderBytes = 6;
    for (const auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::span<const std::uint8_t> data(marker->data, marker->data_length);
      if (data.size() > kHeaderBytes && std::memcmp(data.data(), "Exif\0", kHeaderBytes) == 0) {
        return ExifOrientation(data.subspan(kHeaderBytes));
      }
    }
    return 1;
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf jump_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace

bool IsJpeg(Bytes bytes) { return AsText(bytes).starts_with("\xFF\xD8"); }

Decoded DecodeJpeg(Bytes bytes) {
  Decoded decoded{.lossy = true};
  JpegReader().Read(bytes, false, decoded);
  auto& image = std::get<Image>(decoded.pixels);
  if (image.channels == 4) image = InkToRgb(image);
  return decoded;
}

JpegSkim SkimJpeg(Bytes bytes) {
  Decoded small;
  const Size size = JpegReader().Read(bytes, true, small);
  auto& thumbnail = std::get<Image>(small.pixels);
  return {SwapsAxes(small.orientation) ? Size{size.height, size.width} : size, small.orientation,
          HashOf(thumbnail.values, size.width), std::move(thumbnail)};
}

std::vector<std::uint8_t> EncodeJpeg(const Image& image) {
  if (std::max(image.size.width, image.size.height) > JPEG_MAX_DIMENSION) {
    throw Error({.cause = "is too long for a JPEG overlay", .remedy = "Leave out --overlay."});
  }
  cv::Mat bgr;
  cv::cvtColor(AsMat(image), bgr, cv::COLOR_RGB2BGR);
  std::vector<std::uint8_t> bytes;
  cv::imencode(".jpg", bgr, bytes, {cv::IMWRITE_JPEG_QUALITY, 92});
  return bytes;
}

}  // namespace fcnseg
