#include "image/mask.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/overloaded.h"
#include "base/problems.h"
#include "image/orientation.h"

namespace fcnseg {
namespace {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void Refuse(std::string cause) {
  throw Error({.cause = std::move(cause),
               .remedy = "Save masks as PNG files of class numbers or flat colours."});
}

// The one band that all of a mask's bands repeat.
template <typename T>
Raster<T> OneBand(Raster<T> raster, Alpha alpha) {
  if (raster.channels == 1) return raster;
  const int bands = raster.channels - (alpha == Alpha::kNone ? 0 : 1);
  for (Index i = 0; i < raster.size.area(); ++i) {
    const T* pixel = raster.view().Pixel(i);
    if (std::count(pixel, pixel + bands, pixel[0]) != bands) {
      throw Error({.cause = fmt::format("has {} different bands of {} bits; one-hot masks, with a "
                                        "band for each class, are not read",
                                        bands, 8 * sizeof(T)),
                   .remedy = "Save masks as PNG files of class numbers or flat colours, or each "
                             "band as masks/CLASS/STEM.png."});
    }
  }
  return TakeChannels(raster, 0, 1);
}

Raster<std::uint16_t> ToWholeNumbers(const Raster<float>& floats, std::optional<double> no_data) {
  // Such as FLT_MAX and netCDF's 9.97e36, which files do not always declare.
  constexpr float kMinFillValue = 1e30F;
  const auto declared =
      static_cast<float>(std::clamp<double>(no_data.value_or(-1), -1, kMinFillValue));
  Raster<std::uint16_t> numbers(floats.size, floats.channels);
  std::ranges::transform(floats.values, numbers.values.begin(), [&](float value) {
    if (value >= 0 && value <= Mask::kNoData && value == std::floor(value)) {
      return static_cast<std::uint16_t>(value);
    }
    if (value >= 0 && value < kMinFillValue && value != declared) {
      Refuse(fmt::format("holds {}, which is not a whole number up to 65535", value));
    }
    return static_cast<std::uint16_t>(Mask::kNoData);
  });
  return numbers;
}

// ImageJ's inverting lookup table, which shows index 0 as white and index 255 as black.
bool IsInvertingPalette(const std::vector<Rgb>& palette) {
  if (palette.size() != 256) return false;
  for (int index = 0; index < 256; ++index) {
    const auto gray = static_cast<std::uint8_t>(255 - index);
    if (palette[index] != Rgb{gray, gray, gray}) return false;
  }
  return true;
}

Mask ToByteMask(Image image, Decoded& decoded) {
  MaskEncoding encoding{.bit_depth = static_cast<std::uint8_t>(decoded.bit_depth)};
  if (decoded.inverted) {
    const unsigned max_sample = (1U << decoded.bit_depth) - 1;
    for (std::uint8_t& value : image.values) {
      value = static_cast<std::uint8_t>((max_sample - encoding.Unscale(value)) * 255 / max_sample);
    }
    encoding.inversion = MaskEncoding::Inversion::kMinIsWhite;
  } else if (IsInvertingPalette(decoded.palette)) {
    decoded.palette.clear();
    encoding.inversion = MaskEncoding::Inversion::kPalette;
  }
  if (decoded.alpha != Alpha::kNone) {
    FlattenedMask flattened = FlattenAlpha(image, decoded.lossy);
    image = std::move(flattened.labels);
    encoding.alpha_role = flattened.role;
  }
  if (image.channels == 3) {
    encoding.bit_depth = 8;
    return {.bytes = std::move(image), .kind = Mask::Kind::kRgb, .encoding = encoding};
  }
  return {.bytes = OneBand(std::move(image), Alpha::kNone),
          .kind = decoded.palette.empty() ? Mask::Kind::kGrey : Mask::Kind::kPalette,
          .palette = std::move(decoded.palette),
          .encoding = encoding};
}

// A 16-bit file holds numbers, unless an image editor stored colors or a transparent layer in it.
Mask ToWideMask(Raster<std::uint16_t> wide, Decoded& decoded) {
  const int bands = wide.channels - (decoded.alpha == Alpha::kNone ? 0 : 1);
  if (wide.channels == 1 || (bands != 1 && bands != 3)) {
    return ToMask(OneBand(std::move(wide), decoded.alpha));
  }
  bool widened = true;  // Every color sample is an 8-bit one times 257.
  bool colored = false;
  bool transparent = false;
  for (Index i = 0; i < wide.size.area(); ++i) {
    const std::uint16_t* pixel = wide.view().Pixel(i);
    widened = widened && std::all_of(pixel, pixel + bands, [](int v) { return v % 257 == 0; });
    colored = colored || std::count(pixel, pixel + bands, pixel[0]) != bands;
    transparent = transparent || (wide.channels > bands && pixel[bands] == 0);
  }
  if (colored || transparent) {
    Image narrow(wide.size, wide.channels);
    std::ranges::transform(wide.values, narrow.values.begin(), [](int v) { return v >> 8; });
    Mask mask = ToByteMask(std::move(narrow), decoded);
    const AlphaRole role = mask.encoding.alpha_role;
    // Gray levels keep their 16 bits, as in the opaque masks beside them.
    const bool black = std::ranges::max(TakeChannels(wide, 0, 1).values) == 0;
    if (role == AlphaRole::kCutout || (colored && widened) || (!colored && black)) return mask;
  }
  Raster<std::uint16_t> numbers = OneBand(wide, decoded.alpha);
  for (Index i = 0; transparent && i < wide.size.area(); ++i) {
    if (wide.view().Pixel(i)[bands] == 0) numbers.values[i] = 0;
  }
  return ToMask(numbers);
}

std::optional<std::uint32_t> FindNoDataCode(const Mask& mask, std::optional<double> no_data) {
  const std::uint32_t max_sample =
      mask.bytes.channels == 2 ? Mask::kNoData : (1U << mask.encoding.bit_depth) - 1;
  if (mask.lossy || mask.encoding.alpha_role == AlphaRole::kCutout || !no_data ||
      *no_data != std::floor(*no_data) || *no_data < 0 || *no_data > max_sample) {
    return std::nullopt;
  }
  const auto sample = static_cast<std::uint32_t>(*no_data);
  if (mask.kind == Mask::Kind::kRgb) return sample * 0x010101;
  return mask.encoding.bit_depth < 8 ? sample * 255 / max_sample : sample;
}

}  // namespace

Mask ToMask(const Raster<std::uint16_t>& numbers) {
  Mask mask{.bytes = Image(numbers.size, 2)};
  std::memcpy(mask.bytes.values.data(), numbers.values.data(), mask.bytes.values.size());
  return mask;
}

Mask ToMask(Decoded decoded) {
  Mask mask = std::visit(
      Overloaded{[&](Image& image) { return ToByteMask(std::move(image), decoded); },
                 [&](Raster<std::uint16_t>& wide) { return ToWideMask(std::move(wide), decoded); },
                 [&](Raster<float>& floats) {
                   Mask numbers =
                       ToMask(OneBand(ToWholeNumbers(floats, decoded.no_data), decoded.alpha));
                   numbers.encoding.signed_or_float = true;
                   return numbers;
                 }},
      decoded.pixels);
  mask.bytes = Upright(std::move(mask.bytes), decoded.orientation);
  mask.orientation = decoded.orientation;
  mask.lossy = decoded.lossy;
  mask.encoding.no_data = FindNoDataCode(mask, decoded.no_data);
  mask.tags = std::move(decoded.tags);
  return mask;
}

Mask ReadMask(const std::filesystem::path& file, const Page& page) {
  return Blaming(file, [&] { return ToMask(Decode(file, page)); });
}

}  // namespace fcnseg
