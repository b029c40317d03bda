#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fcnseg {

// Letters to insert, remove, replace or swap with a neighbour, whatever their case.
[[nodiscard]] int EditDistance(std::string_view a, std::string_view b);

// The one of `known` that `word` is likeliest a slip for, unless none is near.
[[nodiscard]] std::optional<std::string> Nearest(std::string_view word,
                                                 std::span<const std::string> known);

// "Did you mean 'epochs'? ", or nothing.
[[nodiscard]] std::string Suggestion(std::string_view word, std::span<const std::string> known);

}  // namespace fcnseg
