#pragma once

#include <simdjson.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "base/mapped_file.h"
#include "base/problems.h"
#include "base/text.h"

namespace fcnseg {

using JsonValue = simdjson::dom::element;

// Calls `read` with the file's root. Faults of syntax or structure are thrown as Error.
template <typename Read>
auto ReadJson(const std::filesystem::path& file, const Read& read) {
  simdjson::dom::parser parser;
  try {
    return Blaming(file, [&] { return read(parser.load(file.string()).value()); });
  } catch (const simdjson::simdjson_error& error) {
    std::string detail = error.what();
    if (detail.ends_with('.')) detail.pop_back();
    throw Error({file, "is not a whole and valid annotation file (" + detail + ")",
                 "Export it again, as UTF-8, or list it under 'exclude' in dataset.yaml."});
  }
}

// Telling formats by their keys, without parsing, finds the damaged files of each too.
[[nodiscard]] inline bool HasKeys(const std::filesystem::path& file,
                                  std::initializer_list<std::string_view> keys) {
  const MappedFile mapped(file);
  return std::ranges::all_of(keys, [&](std::string_view key) {
    return AsText(mapped.bytes()).contains('"' + std::string(key) + '"');
  });
}

// A number or a string as text.
[[nodiscard]] inline std::string TextOf(JsonValue value) {
  return value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value);
}

// A member as text; empty if it is missing or null.
[[nodiscard]] inline std::string TextOf(JsonValue object, std::string_view key) {
  JsonValue value;
  return object[key].get(value) != simdjson::SUCCESS || value.is_null() ? "" : TextOf(value);
}

}  // namespace fcnseg
