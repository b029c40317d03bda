#include "image/decoded.h"

#include <fmt/format.h>

#include "fcnseg/error.h"

namespace fcnseg {

void RequireWithinPixelLimit(Size size) {
  if (size.area() <= kMaxImagePixels) return;
  throw Error({.cause = fmt::format("is {}, over the limit of {} megapixels", ToString(size),
                                    kMaxImagePixels / 1'000'000),
               .remedy = "Cut it into tiles."});
}

void ThrowCorrupt(std::string_view detail) {
  throw Error({.cause = fmt::format("is corrupt or truncated ({})", detail),
               .remedy = "Copy or export it again, or remove it."});
}

void ThrowAnimated() {
  throw Error({.cause = "is an animation with several frames",
               .remedy = "Extract the frames first, as with `ffmpeg -i FILE frames/%04d.png`."});
}

Image InkToRgb(const Image& inks) {
  Image rgb(inks.size, 3);
  for (Index i = 0; i < inks.size.area(); ++i) {
    const std::uint8_t* ink = inks.view().Pixel(i);
    for (int c = 0; c < 3; ++c) {
      rgb.view().Pixel(i)[c] = static_cast<std::uint8_t>((ink[c] * ink[3] + 127) / 255);
    }
  }
  return rgb;
}

}  // namespace fcnseg
