#include "image/contact_sheet.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "base/text.h"
#include "image/image_writer.h"
#include "image/jpeg.h"
#include "image/opencv_view.h"

namespace fcnseg {
namespace {

constexpr int kColumns = 4;
constexpr int kGap = 8;
constexpr int kLine = 22;
constexpr int kPitch = kThumbnailSide + kGap;

// Text that is too long is cut off at the box's edge.
void Write(const cv::Mat& sheet, const cv::Rect& box, const std::string& text) {
  cv::putText(sheet(box), text, {0, kLine - 7}, cv::FONT_HERSHEY_SIMPLEX, 0.45, cv::Scalar::all(0),
              1, cv::LINE_AA);
}

}  // namespace

Image DrawContactSheet(std::span<const Thumbnail> thumbnails, std::span<const LegendEntry> legend) {
  int tallest = 0;
  for (const Thumbnail& item : thumbnails) tallest = std::max(tallest, item.rgb.size.height);
  const int row_height = tallest + kLine + kGap;
  const auto rows = [](auto items) { return CeilDiv(static_cast<int>(items.size()), kColumns); };
  const int legend_top = kGap + rows(thumbnails) * row_height;
  Image image({kGap + kColumns * kPitch, legend_top + rows(legend) * kLine + kGap}, 3, 255);
  cv::Mat sheet = AsMat(image);

  for (int i = 0; i < std::ssize(thumbnails); ++i) {
    const cv::Point corner(kGap + i % kColumns * kPitch, kGap + i / kColumns * row_height);
    const cv::Mat picture = AsMat(thumbnails[i].rgb);
    picture.copyTo(sheet(cv::Rect(corner, picture.size())));
    Write(sheet, {corner.x, corner.y + picture.rows, kThumbnailSide, kLine}, thumbnails[i].caption);
  }
  for (int i = 0; i < std::ssize(legend); ++i) {
    const int x = kGap + i / rows(legend) * kPitch;
    const int y = legend_top + i % rows(legend) * kLine;
    const auto [red, green, blue] = legend[i].colour;
    const cv::Rect swatch(x, y + 2, kLine - 4, kLine - 4);
    cv::rectangle(sheet, swatch, cv::Scalar(red, green, blue), cv::FILLED);
    cv::rectangle(sheet, swatch, cv::Scalar::all(0));
    Write(sheet, {x + kLine + 2, y, kThumbnailSide - kLine - 2, kLine}, legend[i].text);
  }
  return image;
}

std::vector<std::uint8_t> EncodeFor(const std::filesystem::path& file, const Image& rgb) {
  return Lowercase(file.extension().string()) == ".png" ? EncodePng(rgb) : EncodeJpeg(rgb);
}

}  // namespace fcnseg
