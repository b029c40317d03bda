#include "schema/class_names.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace fcnseg {

std::string NameKey(std::string_view name) {
  std::string key = Lowercase(name);
  const bool minus = key.ends_with('-');  // As in "HER2-".
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '/'; });
  if (minus) key += '-';
  return key == "bg" ? "background" : key;
}

bool NamesBackground(std::string_view name) { return NameKey(name) == "background"; }

bool NamesVoid(std::string_view name) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"void", "ignore", "ignored", "unlabeled", "unlabelled", "unannotated", "nodata"});
  return std::ranges::contains(kKeys, NameKey(name));
}

}  // namespace fcnseg
