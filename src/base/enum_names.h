#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fcnseg {

// `names` lists an enum's stored names in the order of its values.
template <typename Enum>
[[nodiscard]] std::string NameOf(Enum value, std::span<const std::string_view> names) {
  return std::string(names[static_cast<std::size_t>(value)]);
}

// Throws std::invalid_argument for an unknown name.
template <typename Enum>
[[nodiscard]] Enum FromName(const std::string& name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::invalid_argument("unknown name '" + name + "'");
  return static_cast<Enum>(found - names.begin());
}

}  // namespace fcnseg
