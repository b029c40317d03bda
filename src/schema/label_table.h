#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/types.h"

namespace fcnseg {

// What a mask's pixel holds: a number or a colour. A grey colour is the number of its level.
class MaskValue {
 public:
  constexpr explicit MaskValue(std::uint16_t number) : code_(number) {}
  explicit MaskValue(Rgb colour);

  // Reads "12" or "#804080".
  [[nodiscard]] static std::optional<MaskValue> Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;

  [[nodiscard]] bool is_colour() const { return code_ >= kColourFlag; }
  [[nodiscard]] int number() const { return static_cast<int>(code_); }
  // For a number, the grey of that level.
  [[nodiscard]] Rgb colour() const;

  auto operator<=>(const MaskValue&) const = default;

 private:
  static constexpr std::uint32_t kColourFlag = 1U << 24;
  std::uint32_t code_;
};

inline constexpr MaskValue kBlack{std::uint16_t{0}};
inline constexpr MaskValue kWhite{std::uint16_t{255}};
// What a negative or missing sample reads as. It is void, as 255 is among 8-bit numbers.
inline constexpr MaskValue kNoData{std::uint16_t{0xFFFF}};

[[nodiscard]] std::string ToString(const std::vector<MaskValue>& values);
[[nodiscard]] std::string ToHex(Rgb colour);

struct LabelClass {
  std::string name;
  Rgb colour;  // In predicted masks and overlays.
  std::vector<MaskValue> values;

  bool operator==(const LabelClass&) const = default;
};

// How a mask's pixel becomes a MaskValue.
enum class MaskReading : std::uint8_t {
  kNumbers,   // A palette's index, not its colour.
  kColours,   // A palette's colour, not its index.
  kTwoLevel,  // Black below grey 128 and white from there, which undoes JPEG noise and soft edges.
  kNearest,   // The table's nearest colour, which does the same for more than two.
};

// The meaning of a data set's masks. A class's number is its place in `classes`.
struct LabelTable {
  std::vector<LabelClass> classes;
  std::vector<MaskValue> ignore;
  MaskReading reading = MaskReading::kNumbers;
  // The data set's own classes that were renamed, merged or ignored, and what each became.
  std::map<std::string, Label> aliases;
  // Set by --only: in other data, a class that the table does not name is class 0.
  bool rest_is_background = false;
  // The values are decoded samples and not stored ones, as in model formats 1 and 2: low bit depths
  // are scaled to 0 to 255, min-is-white is inverted, and signed or float no-data is 65535.
  bool decoded_samples = false;

  [[nodiscard]] int size() const { return static_cast<int>(classes.size()); }
  [[nodiscard]] std::vector<std::string> Names() const;
  [[nodiscard]] std::vector<Rgb> Colours() const;
  // The class of that name or alias, or kIgnoreLabel; at need whatever its case and spacing.
  [[nodiscard]] std::optional<Label> Find(std::string_view name) const;
  // Whether each class's one value is its number.
  [[nodiscard]] bool CountsFromZero() const;
  // Each known value's class, or kIgnoreLabel.
  [[nodiscard]] std::map<MaskValue, Label> Lookup() const;

  bool operator==(const LabelTable&) const = default;
};

// PASCAL VOC's colour for a class number.
[[nodiscard]] Rgb DefaultColour(int number);

// Classes "class_0", "class_1", ... whose mask values are their numbers.
[[nodiscard]] LabelTable NumberedClasses(int count);

}  // namespace fcnseg
