#include "fcnseg/types.h"

#include <fmt/format.h>

#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {

Size ParseSize(std::string_view text) {
  const std::size_t cross = text.find_first_of("xX");
  const auto width = ParseNumber<int>(text.substr(0, cross));
  const auto height =
      cross == std::string_view::npos ? width : ParseNumber<int>(text.substr(cross + 1));
  const Size size{width.value_or(0), height.value_or(0)};
  if (size.width < 1 || size.height < 1 || size.area() > kMaxImagePixels) {
    throw OptionError({
        .cause = fmt::format("'{}' is not a size of 1 to {} pixels", text, kMaxImagePixels),
        .remedy = "Write WIDTHxHEIGHT, as in 480x360.",
    });
  }
  return size;
}

std::string ToString(Size size) { return fmt::format("{}x{}", size.width, size.height); }

std::vector<std::string> ParseClassList(std::string_view text) {
  const std::vector<std::string_view> names = Split(text, ",");
  if (names.empty()) {
    throw OptionError({.cause = "no class is named",
                       .remedy = "Give names with commas between, as in person,dog."});
  }
  return {names.begin(), names.end()};
}

}  // namespace fcnseg
