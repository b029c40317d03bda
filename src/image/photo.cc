#include "image/photo.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/problems.h"
#include "geo/sidecars.h"
#include "image/geo_metadata.h"
#include "image/jpeg.h"
#include "image/orientation.h"
#include "image/sample_range.h"
#include "image/signature.h"

namespace fcnseg {
namespace {

template <typename T>
Raster<T> GreyToRgb(const Raster<T>& grey) {
  Raster<T> rgb(grey.size, 3);
  T* out = rgb.values.data();
  for (const T value : grey.values) out = std::fill_n(out, 3, value);
  return rgb;
}

Image PaletteToRgb(const Image& indices, std::span<const Rgb> palette) {
  Image rgb(indices.size, 3);
  std::uint8_t* out = rgb.values.data();
  for (const std::uint8_t index : indices.values) {
    *out++ = palette[index].red;
    *out++ = palette[index].green;
    *out++ = palette[index].blue;
  }
  return rgb;
}

template <typename T>
Raster<T> InsertBand(const Raster<T>& raster, const Raster<T>& band, int index) {
  Raster<T> joined(raster.size, raster.channels + 1);
  T* out = joined.values.data();
  for (Index i = 0; i < raster.size.area(); ++i) {
    const T* const pixel = raster.view().Pixel(i);
    out = std::copy(pixel, pixel + index, out);
    *out++ = band.values[i];
    out = std::copy(pixel + index, pixel + raster.channels, out);
  }
  return joined;
}

template <typename T>
Raster<T> RemoveBand(const Raster<T>& raster, int index) {
  Raster<T> rest(raster.size, raster.channels - 1);
  T* out = rest.values.data();
  for (Index i = 0; i < raster.size.area(); ++i) {
    for (int c = 0; c < raster.channels; ++c) {
      if (c != index) *out++ = raster.view().Pixel(i)[c];
    }
  }
  return rest;
}

Fingerprint HashPicture(const Picture& picture) {
  return std::visit([](const auto& raster) { return HashOf(raster.values, raster.size.width); },
                    picture);
}

// Each band runs from its 2nd to its 98th percentile.
template <typename T>
Image Stretched(const Raster<T>& raster, const Raster<T>& sample) {
  constexpr Index kMostSamples = 100'000;
  const Index area = raster.size.area();
  Image bytes(raster.size, raster.channels);
  for (int c = 0; c < raster.channels; ++c) {
    std::vector<float> samples;
    for (Index i = 0; i < sample.size.area(); i += CeilDiv(sample.size.area(), kMostSamples)) {
      const auto value =
          static_cast<float>(sample.view().Pixel(i)[std::min(c, sample.channels - 1)]);
      if (!std::isnan(value) && value != kMissing16BitSample) samples.push_back(value);
    }
    if (samples.empty()) continue;
    std::ranges::sort(samples);
    const float low = samples[samples.size() / 50];
    const float range = std::max(samples[samples.size() * 49 / 50] - low, 1e-20F);
    for (Index i = 0; i < area; ++i) {
      const float level = 255 * (static_cast<float>(raster.view().Pixel(i)[c]) - low) / range;
      bytes.view().Pixel(i)[c] = level > 0 ? static_cast<std::uint8_t>(std::min(level, 255.0F)) : 0;
    }
  }
  return bytes;
}

bool LooksLikeBand(const Picture& channel) {
  return std::visit(
      [](const auto& raster) {
        const auto top = std::ranges::max(raster.values);
        const auto between = [top](auto value) { return value > 0 && value < top; };
        return 2 * std::ranges::count_if(raster.values, between) > raster.size.area();
      },
      channel);
}

}  // namespace

Photo ToPhoto(Decoded decoded, AlphaMode alpha_mode) {
  Photo photo{.orientation = decoded.orientation};
  Picture& pixels = decoded.pixels;
  const int channel_count = ChannelsOf(pixels);
  const bool is_multiband = decoded.alpha == Alpha::kNone && decoded.alpha_band >= 0;
  const int alpha_band = decoded.alpha == Alpha::kNone ? decoded.alpha_band : channel_count - 1;
  decoded.valid = Upright(std::move(decoded.valid), decoded.orientation);
  std::visit(
      [&](auto& raster) {
        raster = Upright(std::move(raster), decoded.orientation);
        if (!is_multiband && decoded.alpha != Alpha::kDoubtful) return;
        photo.spare_band = TakeChannels(raster, alpha_band, 1);
        photo.spare_band_index = alpha_band;
        photo.spare_band_is_data = LooksLikeBand(*photo.spare_band);
      },
      pixels);
  const bool is_known_band = alpha_mode == AlphaMode::kBand && channel_count == 4;
  photo.validity = FindValidity(decoded, !is_known_band && !photo.spare_band_is_data);

  // Models store fingerprints. Those hash a multiband image with its alpha, and floats with NaN for
  // the file's own no-data value only.
  MarkInvalid(pixels, decoded.replaced_no_data ? decoded.replaced_no_data : decoded.no_data, {});
  if (is_multiband) photo.fingerprint = HashPicture(pixels);
  if (alpha_band >= 0) {
    std::visit([&](auto& raster) { raster = RemoveBand(raster, alpha_band); }, pixels);
  }
  if (auto* bytes = std::get_if<Image>(&pixels); bytes != nullptr && bytes->channels == 1) {
    *bytes = decoded.palette.empty() ? GreyToRgb(*bytes) : PaletteToRgb(*bytes, decoded.palette);
  }
  if (!is_multiband) photo.fingerprint = HashPicture(pixels);

  MarkInvalid(pixels, decoded.no_data, photo.validity);
  if (photo.spare_band) MarkInvalid(*photo.spare_band, decoded.no_data, photo.validity);
  photo.pixels = std::move(pixels);
  return photo;
}

Photo ReadPhoto(const std::filesystem::path& file, const Page& page, AlphaMode alpha_mode) {
  Decoded decoded = Decode(file, page);
  if (decoded.alpha != Alpha::kNone && (page.is_window() || IsGeoreferenced(file, page))) {
    decoded.alpha_band = ChannelsOf(decoded.pixels) - 1;
  }
  return ToPhoto(std::move(decoded), alpha_mode);
}

PhotoFacts FactsOf(const Photo& photo) {
  return {.size = SizeOf(photo.pixels),
          .orientation = photo.orientation,
          .format = photo.format(),
          .sample_range = photo.format().wide ? MeasureSampleRange(photo.pixels) : SampleRange(),
          .fingerprint = photo.fingerprint,
          .has_spare_band = photo.spare_band.has_value(),
          .spare_band_is_data = photo.spare_band_is_data,
          .has_invalid_pixels = !photo.validity.valid.values.empty(),
          .signature = ComputeSignature(photo.pixels)};
}

PhotoFacts SkimPhoto(const std::filesystem::path& file, const Page& page) {
  const MappedFile mapped(file, IsTiffFile(file) ? FileAccess::kMap : FileAccess::kCopy);
  const Sidecars sidecars = FindSidecars(file);
  if (!IsJpeg(mapped.bytes()) || !sidecars.aux_xml.empty() || !sidecars.mask.empty()) {
    return FactsOf(ReadPhoto(file, page));
  }
  return Blaming(file, [&] {
    auto [size, orientation, hash, thumbnail] = SkimJpeg(mapped.bytes());
    return PhotoFacts{.size = size,
                      .orientation = orientation,
                      .fingerprint = hash,
                      .skimmed = true,
                      .signature = ComputeSignature(std::move(thumbnail))};
  });
}

Picture Conform(Photo photo, PixelFormat format, const Picture* sample) {
  const PixelFormat stored = photo.format();
  std::visit(
      [&]<typename T>(Raster<T>& raster) {
        if (photo.spare_band && format.channels == raster.channels + 1) {
          raster =
              InsertBand(raster, std::get<Raster<T>>(*photo.spare_band), photo.spare_band_index);
        }
        if (raster.channels == 1 && format.channels == 3) raster = GreyToRgb(raster);
      },
      photo.pixels);
  const auto* wide = std::get_if<Raster<std::uint16_t>>(&photo.pixels);
  if (wide != nullptr && !format.wide && wide->channels == format.channels) {
    photo.pixels =
        NarrowTo8Bits(*wide, sample != nullptr ? std::get<Raster<std::uint16_t>>(*sample) : *wide);
  }
  if (photo.format() == format) return std::move(photo.pixels);
  throw Error({.cause = fmt::format("is {}, but the model's images are {}", ToString(stored),
                                    ToString(format)),
               .remedy = "Use images of one kind for training and for prediction."});
}

Picture ToModelInput(Photo photo, const Preprocessing& preprocessing, const Picture* sample) {
  const Validity validity = std::exchange(photo.validity, {});
  Picture picture = Conform(std::move(photo), preprocessing.format(), sample);
  FillInvalid(picture, validity, preprocessing);
  return picture;
}

std::string ToString(PixelFormat format) {
  const std::string depth = format.wide ? "16-bit or float" : "8-bit";
  if (format.channels == 1) return depth + " grey";
  if (format.channels == 3) return depth + (format.wide ? " RGB" : " grey or RGB");
  return fmt::format("{} with {} bands", depth, format.channels);
}

Image ForDisplay(Picture picture, const Picture* sample) {
  Image shown = std::visit(
      [sample]<typename T>(Raster<T>& raster) {
        const int channels = raster.channels >= 3 ? 3 : 1;
        if (raster.channels != channels) raster = TakeChannels(raster, 0, channels);
        if constexpr (std::is_same_v<T, std::uint8_t>) {
          return std::move(raster);
        } else {
          return Stretched(raster, sample != nullptr ? std::get<Raster<T>>(*sample) : raster);
        }
      },
      picture);
  if (shown.channels == 1) return GreyToRgb(shown);
  return shown;
}

}  // namespace fcnseg
