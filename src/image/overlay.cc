#include "image/overlay.h"

namespace fcnseg {

Image Overlay(Image image, const LabelMap& labels, std::span<const Rgb> colours) {
  const auto blend = [](std::uint8_t& value, int tint) {
    value = static_cast<std::uint8_t>((value + tint) / 2);
  };
  for (Index i = 0; i < image.size.area(); ++i) {
    const Rgb colour = labels.values[i] == kIgnoreLabel ? kIgnoreColour : colours[labels.values[i]];
    if (colour == Rgb{}) continue;
    std::uint8_t* pixel = image.view().Pixel(i);
    blend(pixel[0], colour.red);
    blend(pixel[1], colour.green);
    blend(pixel[2], colour.blue);
  }
  return image;
}

}  // namespace fcnseg
