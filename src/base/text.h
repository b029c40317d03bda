#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fcnseg {

// Changes ASCII letters only.
[[nodiscard]] std::string Lowercase(std::string_view text);
[[nodiscard]] std::string_view Trim(std::string_view text);

[[nodiscard]] inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The pieces between any of the `separators`, trimmed, without the empty ones.
[[nodiscard]] std::vector<std::string_view> Split(std::string_view text,
                                                  std::string_view separators);

// "1 image", "2 images".
[[nodiscard]] std::string Counted(std::int64_t count, std::string_view noun);

// "a, b, c and 7 more".
[[nodiscard]] std::string Listed(std::span<const std::string> items, std::size_t most = 5);

// The number that is the whole of `text`, blanks aside.
template <typename T>
[[nodiscard]] std::optional<T> ParseNumber(std::string_view text) {
  text = Trim(text);
  T value{};
  const char* const first = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  if (error != std::errc() || end != first + text.size()) return std::nullopt;
  return value;
}

}  // namespace fcnseg
