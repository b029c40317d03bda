#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "data/example.h"

namespace fcnseg {

// One value, over all the masks.
struct ValueUse {
  const std::filesystem::path* first_file = nullptr;
  std::int64_t pixels = 0;
  std::int64_t thin_pixels = 0;
  std::int64_t transitional_pixels = 0;
  std::int64_t no_data_pixels = 0;  // In masks that declare the value as no-data.
  bool solid = false;
};
using ValueUses = std::map<MaskValue, ValueUse>;

// What a data set's masks have in common. It refers to the examples.
struct MaskSurvey {
  std::span<const Example> examples;
  ValueUses numbers;  // The values of the lossless masks, with MaskReading::kNumbers,
  ValueUses colours;  // and with kColours.

  // They are black and white, perhaps with noise or soft edges.
  bool black_and_white = false;
  double white_share = 0;
  double white_border_share = 0;
  // Their files say that black is background: by alpha, no-data or an inverted display.
  bool black_is_background = false;

  bool lossy = false;
  // If they are lossy or have soft edges: the colours that they were painted in, where those can
  // still be told apart.
  std::vector<MaskValue> paints;

  bool has_rgb_colours = false;            // Some RGB mask holds more than greys.
  std::map<MaskValue, MaskValue> palette;  // The colour of each palette index in use.
  // Indices mean different things from file to file, as after a PNG optimiser; colours do not.
  bool palettes_disagree = false;
  bool has_scaled_samples = false;  // Some gray mask has fewer than 8 bits.
  // kColours if only the displayed colors mean the same in all masks, and else kNumbers.
  MaskReading default_reading = MaskReading::kNumbers;

  [[nodiscard]] const ValueUses& values(MaskReading reading) const {
    return reading == MaskReading::kNumbers ? numbers : colours;
  }
  // The values that some mask holds and declares as no-data.
  [[nodiscard]] std::vector<MaskValue> ListNoData(MaskReading reading) const;
  // The only value other than no-data, if the masks hold no-data and exactly one other value.
  [[nodiscard]] std::optional<MaskValue> FindSoleLabel(MaskReading reading) const;
  // The highest number other than those for void and no-data, or -1.
  [[nodiscard]] int HighestNumber() const;
  // Whether the table can read at least this share of the masks.
  [[nodiscard]] bool Fits(const LabelTable& table, double share) const;
};

[[nodiscard]] MaskSurvey Survey(std::span<const Example> examples);

// Sets how a table whose values are settled reads these masks. A table of numbers reads colour
// masks by its classes' colours, if they match.
[[nodiscard]] LabelTable FitReading(LabelTable table, const MaskSurvey& survey);

}  // namespace fcnseg
