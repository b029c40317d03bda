#include "image/validity.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "image/geo_metadata.h"

namespace fcnseg {
namespace {

// The no-data value as the samples hold it after decoding, or NaN.
float GetDecodedNoData(const Decoded& decoded) {
  const double no_data = decoded.no_data.value_or(NAN);
  if (decoded.bit_depth == 8 && !decoded.inverted) return static_cast<float>(no_data);
  const int max_value = (1 << decoded.bit_depth) - 1;
  return static_cast<float>(
      std::floor((decoded.inverted ? max_value - no_data : no_data) * 255 / max_value));
}

// Tools also fill gaps with infinities and huge values, without declaring them.
template <typename T>
bool IsMissing(T sample, float no_data) {
  const auto value = static_cast<float>(sample);
  return value == no_data || (std::is_floating_point_v<T> && !(std::abs(value) < 1e30F));
}

template <typename T>
Image FindValidPixels(const Raster<T>& raster, float no_data, int alpha_band) {
  const bool may_be_missing = std::is_floating_point_v<T> || !std::isnan(no_data);
  if (!may_be_missing && alpha_band < 0) return {};
  Image valid(raster.size);
  for (Index i = 0; i < raster.size.area(); ++i) {
    const T* const pixel = raster.view().Pixel(i);
    if (alpha_band >= 0 && !(pixel[alpha_band] > 0)) continue;
    for (int c = 0; c < raster.channels && valid.values[i] == 0; ++c) {
      valid.values[i] = c != alpha_band && !IsMissing(pixel[c], no_data) ? 1 : 0;
    }
  }
  return valid;
}

void ClearIfAllValid(Image& valid) {
  if (!std::ranges::contains(valid.values, 0)) valid = {};
}

template <typename T>
void RepeatValidPixels(Raster<T>& raster, const Image& valid) {
  Index source = std::ranges::find_if(valid.values, std::identity()) - valid.values.begin();
  if (source == std::ssize(valid.values)) return;
  for (Index i = 0; i < raster.size.area(); ++i) {
    if (valid.values[i] != 0) {
      source = i;
    } else {
      std::copy_n(raster.view().Pixel(source), raster.channels, raster.view().Pixel(i));
    }
  }
}

}  // namespace

Validity FindValidity(const Decoded& decoded, bool use_alpha) {
  const float no_data = GetDecodedNoData(decoded);
  Image valid = std::visit(
      [&](const auto& raster) {
        return FindValidPixels(raster, no_data, use_alpha ? decoded.alpha_band : -1);
      },
      decoded.pixels);
  IntersectValidity(valid, decoded.valid);
  const bool is_declared = !valid.values.empty();
  ClearIfAllValid(valid);
  // 0 in one band is an ordinary dark sample.
  const bool is_16_bit = std::holds_alternative<Raster<std::uint16_t>>(decoded.pixels);
  return {std::move(valid), is_declared, is_16_bit && no_data > 0};
}

void MarkInvalid(Picture& picture, std::optional<double> no_data, const Validity& validity) {
  std::visit(
      [&]<typename T>(Raster<T>& raster) {
        if constexpr (sizeof(T) > 1) {
          constexpr bool kIsFloat = std::is_floating_point_v<T>;
          constexpr T kMarker =
              kIsFloat ? std::numeric_limits<T>::quiet_NaN() : kMissing16BitSample;
          if (kIsFloat || validity.has_missing_samples) {
            const auto fill_value = static_cast<float>(no_data.value_or(NAN));
            std::ranges::replace_if(
                raster.values, [&](T sample) { return IsMissing(sample, fill_value); }, kMarker);
          }
          for (Index i = 0; i < std::ssize(validity.valid.values); ++i) {
            if (validity.valid.values[i] != 0) continue;
            std::fill_n(raster.view().Pixel(i), raster.channels, kMarker);
          }
        }
      },
      picture);
}

void FillInvalid(Picture& picture, const Validity& validity, const Preprocessing& preprocessing) {
  const std::vector<std::uint8_t>& valid = validity.valid.values;
  if (valid.empty() && !validity.has_missing_samples) return;
  std::visit(
      [&]<typename T>(Raster<T>& raster) {
        if constexpr (std::is_integral_v<T>) {
          for (std::size_t c = 0; c < preprocessing.channel_order.size(); ++c) {
            const View<T> band = raster.view().Slice(preprocessing.channel_order[c], 1);
            const auto mean = static_cast<T>(std::clamp<long>(std::lround(preprocessing.mean[c]), 0,
                                                              std::numeric_limits<T>::max()));
            for (Index i = 0; i < raster.size.area(); ++i) {
              T& sample = *band.Pixel(i);
              const bool is_missing =
                  validity.has_missing_samples && std::cmp_equal(sample, kMissing16BitSample);
              if (is_missing || (!valid.empty() && valid[i] == 0)) sample = mean;
            }
          }
        }
      },
      picture);
}

void IntersectValidity(Image& valid, const Image& other) {
  if (valid.values.empty()) {
    valid = other;
  } else if (!other.values.empty()) {
    std::ranges::transform(valid.values, other.values, valid.values.begin(), std::ranges::min);
  }
}

void IgnoreInvalid(const Image& valid, LabelMap& labels) {
  for (std::size_t i = 0; i < valid.values.size(); ++i) {
    if (valid.values[i] == 0) labels.values[i] = kIgnoreLabel;
  }
}

Decoded DecodeLabels(const std::filesystem::path& file, const Page& page) {
  Decoded decoded = Decode(file, page);
  const bool use_alpha =
      decoded.alpha != Alpha::kNone && IsTiffFile(file) && IsGeoreferenced(file, page);
  std::visit(
      [&](auto& raster) {
        if (use_alpha) {
          IntersectValidity(decoded.valid, FindValidPixels(raster, NAN, raster.channels - 1));
          raster = TakeChannels(raster, 0, raster.channels - 1);
          decoded.alpha = Alpha::kNone;
        }
        ClearIfAllValid(decoded.valid);
        RepeatValidPixels(raster, decoded.valid);
      },
      decoded.pixels);
  return decoded;
}

}  // namespace fcnseg
