#pragma once

#include <string>
#include <string_view>

namespace fcnseg {

// Equal for "potted plant", "PottedPlant" and "potted_plant", and for all names of the background.
[[nodiscard]] std::string NameKey(std::string_view name);

[[nodiscard]] bool NamesBackground(std::string_view name);

// "void", "unlabelled" and the like.
[[nodiscard]] bool NamesVoid(std::string_view name);

}  // namespace fcnseg
