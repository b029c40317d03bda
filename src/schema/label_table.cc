#include "schema/label_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

Rgb Unpack(std::uint32_t bits) {
  return {static_cast<std::uint8_t>(bits >> 16), static_cast<std::uint8_t>(bits >> 8),
          static_cast<std::uint8_t>(bits)};
}

}  // namespace

MaskValue::MaskValue(Rgb colour)
    : code_(colour.red == colour.green && colour.green == colour.blue
                ? colour.red
                : kColourFlag | (colour.red << 16) | (colour.green << 8) | colour.blue) {}

std::optional<MaskValue> MaskValue::Parse(std::string_view text) {
  if (const auto number = ParseNumber<std::uint16_t>(text)) return MaskValue(*number);
  if (text.size() != 7 || text[0] != '#') return std::nullopt;
  std::uint32_t bits = 0;
  const char* const end = &text.back() + 1;
  if (std::from_chars(&text[1], end, bits, 16).ptr != end) return std::nullopt;
  return MaskValue(Unpack(bits));
}

std::string MaskValue::ToString() const {
  return is_colour() ? ToHex(colour()) : std::to_string(code_);
}

Rgb MaskValue::colour() const { return Unpack(is_colour() ? code_ : (code_ & 0xFF) * 0x010101); }

std::string ToString(const std::vector<MaskValue>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const MaskValue value : values) texts.push_back(value.ToString());
  return Listed(texts, 12);
}

std::string ToHex(Rgb colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

std::vector<std::string> LabelTable::Names() const {
  std::vector<std::string> names;
  names.reserve(classes.size());
  for (const LabelClass& entry : classes) names.push_back(entry.name);
  return names;
}

std::vector<Rgb> LabelTable::Colours() const {
  std::vector<Rgb> colours;
  colours.reserve(classes.size());
  for (const LabelClass& entry : classes) colours.push_back(entry.colour);
  return colours;
}

std::optional<Label> LabelTable::Find(std::string_view name) const {
  const auto find = [&](const auto& matches) -> std::optional<Label> {
    const auto found = std::ranges::find_if(classes, matches, &LabelClass::name);
    if (found != classes.end()) return static_cast<Label>(found - classes.begin());
    for (const auto& [alias, label] : aliases) {
      if (matches(alias)) return label;
    }
    return std::nullopt;
  };
  if (const auto exact = find([&](const std::string& other) { return other == name; })) {
    return exact;
  }
  return find([key = NameKey(name)](const std::string& other) { return NameKey(other) == key; });
}

bool LabelTable::CountsFromZero() const {
  for (int number = 0; number < size(); ++number) {
    if (classes[number].values != std::vector{MaskValue(static_cast<std::uint16_t>(number))}) {
      return false;
    }
  }
  return true;
}

std::map<MaskValue, Label> LabelTable::Lookup() const {
  std::map<MaskValue, Label> lookup;
  for (int number = 0; number < size(); ++number) {
    for (const MaskValue value : classes[number].values) lookup[value] = static_cast<Label>(number);
  }
  for (const MaskValue value : ignore) lookup[value] = kIgnoreLabel;
  return lookup;
}

Rgb DefaultColour(int number) {
  // The number's bits are dealt out to red, green and blue, from their high bits down.
  const auto channel = [number](int first_bit) {
    int level = 0;
    for (int j = 0; j < 8; ++j) level |= ((number >> (3 * j + first_bit)) & 1) << (7 - j);
    return static_cast<std::uint8_t>(level);
  };
  return {channel(0), channel(1), channel(2)};
}

LabelTable NumberedClasses(int count) {
  LabelTable table;
  for (int number = 0; number < count; ++number) {
    table.classes.push_back({.name = fmt::format("class_{}", number),
                             .colour = DefaultColour(number),
                             .values = {MaskValue(static_cast<std::uint16_t>(number))}});
  }
  return table;
}

}  // namespace fcnseg
