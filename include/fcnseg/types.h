#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace [[gnu::visibility("default")]] fcnseg {

// A class number, or kIgnoreLabel.
using Label = std::uint16_t;
inline constexpr Label kIgnoreLabel = 0xFFFF;

inline constexpr int kMaxClasses = 4096;
inline constexpr std::int64_t kMaxImagePixels = 500'000'000;
inline constexpr int kMaxThreads = 1024;

struct Size {
  int width = 0;
  int height = 0;

  [[nodiscard]] std::int64_t area() const { return std::int64_t{width} * height; }
  auto operator<=>(const Size&) const = default;
};

// Reads "WIDTHxHEIGHT", or one number for a square. Throws OptionError.
[[nodiscard]] Size ParseSize(std::string_view text);
[[nodiscard]] std::string ToString(Size size);

// Reads "person,dog". Throws OptionError if it names no class.
[[nodiscard]] std::vector<std::string> ParseClassList(std::string_view text);

struct Rgb {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  auto operator<=>(const Rgb&) const = default;
};

}  // namespace fcnseg
