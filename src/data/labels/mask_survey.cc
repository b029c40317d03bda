#include "data/labels/mask_survey.h"

#include <algorithm>
#include <ranges>

#include "data/labels/colours.h"
#include "image/overlay.h"

namespace fcnseg {
namespace {

// Soft edges spread over many shades; a thin class has one.
constexpr std::size_t kManyShades = 16;
constexpr std::size_t kMostPaints = 64;

bool IsOver8Bits(MaskValue value) { return !value.is_colour() && value > kWhite; }

void Add(const MaskSummary::Entry& entry, const Example& example, ValueUse& use) {
  if (use.first_file == nullptr) use.first_file = &example.files.mask;
  use.pixels += entry.pixels;
  if (entry.thin) use.thin_pixels += entry.pixels;
  if (entry.transitional) use.transitional_pixels += entry.pixels;
  if (entry.no_data) use.no_data_pixels += entry.pixels;
  use.solid = use.solid || entry.solid;
}

bool AreApart(const std::vector<MaskValue>& values) {
  return std::ranges::all_of(values, [&](MaskValue a) {
    return std::ranges::all_of(values, [&](MaskValue b) {
      return a == b || Distance(a.colour(), b.colour()) >= kVisibleGap;
    });
  });
}

// Keeps, of values within `noise` of each other, the commonest.
std::vector<MaskValue> Commonest(std::vector<std::pair<std::int64_t, MaskValue>> counted,
                                 int noise) {
  std::ranges::sort(counted, std::greater());
  std::vector<MaskValue> kept;
  for (const auto& [pixels, value] : counted) {
    const auto is_near = [&](MaskValue other) {
      const bool greys = !value.is_colour() && !other.is_colour();
      const int rounding = Distance(value.colour(), {}) >= kVisibleGap ? kMaxRoundingError : 0;
      return Distance(value.colour(), other.colour()) <=
             std::max(rounding, greys ? std::min(noise, kLossyNoise / 2) : noise);
    };
    if (std::ranges::none_of(kept, is_near)) kept.push_back(value);
    if (kept.size() > kMostPaints) return {};
  }
  std::ranges::sort(kept);
  return kept;
}

// Well between two paints, as a soft edge is and a small class number beside 0 is not.
bool IsBlend(MaskValue value, const std::vector<MaskValue>& paints) {
  const Rgb colour = value.colour();
  for (const MaskValue a : paints) {
    for (const MaskValue b : paints) {
      const int margin = Distance(a.colour(), b.colour()) / 5;
      if (a < b &&
          Distance(colour, NearestBlend(colour, a.colour(), b.colour())) <= kLosslessNoise &&
          std::min(Distance(colour, a.colour()), Distance(colour, b.colour())) > margin) {
        return true;
      }
    }
  }
  return false;
}

bool IsTransitional(const ValueUse& use) { return 2 * use.transitional_pixels > use.pixels; }

bool IsApartFrom(const std::vector<MaskValue>& paints, MaskValue value, int min_distance) {
  return std::ranges::all_of(paints, [&](MaskValue paint) {
    return Distance(value.colour(), paint.colour()) >= min_distance;
  });
}

// Whether the `faint` values, which fill no area, are the soft edges of the `paints`.
bool AreSoftEdges(const std::vector<MaskValue>& faint, const std::vector<MaskValue>& paints,
                  const MaskSurvey& survey) {
  constexpr int kMinBlendCount = 3;
  const auto is_edge = [&](MaskValue v) {
    return IsTransitional(survey.colours.at(v)) && IsApartFrom(paints, v, kLosslessNoise + 1);
  };
  const auto is_blend = [&](MaskValue v) { return IsBlend(v, paints); };
  if (std::ranges::count_if(faint, [&](MaskValue v) { return is_blend(v) || is_edge(v); }) >=
      kMinBlendCount) {
    return true;
  }
  // One or two blends may be classes for outlines, but every mask with objects would have those.
  const auto has_hard_edges = [&](const Example& example) {
    const auto is_faint = [&](auto& entry) { return std::ranges::contains(faint, entry.colour); };
    return example.mask.entries.size() >= paints.size() &&
           std::ranges::none_of(example.mask.entries, is_faint);
  };
  const bool one_gray = faint.size() == 1 && !faint[0].is_colour();
  return !one_gray && std::ranges::all_of(faint, is_edge) && std::ranges::any_of(faint, is_blend) &&
         std::ranges::any_of(survey.examples, has_hard_edges);
}

// A class of small objects fills no area either, but is no mix of two paints.
std::vector<MaskValue> AddSmallClasses(std::vector<MaskValue> paints,
                                       const std::vector<MaskValue>& faint,
                                       std::int64_t faint_pixels, const MaskSurvey& survey) {
  constexpr std::int64_t kMinPixelCount = 16;
  for (const MaskValue value : faint) {
    const ValueUse& use = survey.colours.at(value);
    if (use.pixels < std::max(kMinPixelCount, faint_pixels / 50) || IsTransitional(use)) continue;
    const Rgb color = value.colour();
    const auto is_mix = [&](const auto& pair) {
      const auto [a, b] = pair;
      return Distance(color, NearestBlend(color, a.colour(), b.colour())) <= kLossyNoise;
    };
    if (std::ranges::none_of(std::views::cartesian_product(paints, paints), is_mix)) {
      paints.insert(std::ranges::lower_bound(paints, value), value);
    }
  }
  return paints;
}

std::vector<MaskValue> FindPaints(const MaskSurvey& survey, const ValueUses& lossy) {
  std::int64_t faint_pixels = 0;
  for (const auto& [value, use] : survey.colours) {
    if (IsOver8Bits(value)) return {};
    if (!use.solid) faint_pixels += use.pixels;
  }
  std::vector<std::pair<std::int64_t, MaskValue>> painted;
  std::vector<MaskValue> faint;
  for (const auto& [value, use] : survey.colours) {
    const bool line = 2 * use.thin_pixels > use.pixels && 10 * use.pixels > faint_pixels;
    if (use.solid || line) {
      painted.emplace_back(use.pixels, value);
    } else {
      faint.push_back(value);
    }
  }
  for (const auto& [value, use] : lossy) painted.emplace_back(use.pixels, value);

  const bool noisy = faint.size() >= kManyShades;
  std::vector<MaskValue> paints = Commonest(painted, survey.lossy ? kLossyNoise
                                                     : noisy      ? kLosslessNoise
                                                                  : 0);
  if (paints.size() < 2 || !AreApart(paints)) return {};
  if (survey.lossy) return paints;
  if (!noisy || !survey.has_rgb_colours) {
    // A palette's indices are classes, however they are coloured.
    if (!survey.palette.empty() && !survey.palettes_disagree) return {};
    if (!AreSoftEdges(faint, paints, survey)) return {};
  }
  return AddSmallClasses(std::move(paints), faint, faint_pixels, survey);
}

bool AreBlackAndWhite(const MaskSurvey& survey) {
  // Class numbers with 255 for void have many levels too, but none this bright.
  constexpr MaskValue kBright{std::uint16_t{160}};
  ValueUses levels = survey.colours;
  const bool has_white = levels.erase(kWhite) > 0;
  levels.erase(kBlack);
  const auto count =
      std::ranges::count_if(survey.examples, [](auto& e) { return e.mask.two_level; });
  const bool all = count == std::ssize(survey.examples);
  // Beside cutouts, a mask of other colors is a photo too, and a fault of its own.
  const auto cutout_count = std::ranges::count_if(survey.examples, [](const Example& e) {
    return e.mask.encoding.alpha_role == AlphaRole::kCutout && e.mask.two_level;
  });
  if (has_white && 2 * cutout_count > std::ssize(survey.examples)) return true;
  if (levels.empty()) {
    if (!survey.lossy) return has_white;
    // A JPEG mask that is all noise fails the test, and is then a fault of its own.
    return all || (2 * count > std::ssize(survey.examples) && survey.paints.size() <= 2);
  }
  const auto is_speck = [](const auto& entry) {
    const Rgb colour = entry.first.colour();
    return !entry.second.solid &&
           std::min(Distance(colour, {}), Distance(colour, kWhite.colour())) <= kLosslessNoise;
  };
  if (all && has_white && levels.rbegin()->first >= kBright &&
      std::ranges::all_of(levels, is_speck))
    return true;
  return all &&
         (survey.paints.size() == 2 || (survey.paints.empty() && levels.size() >= kManyShades &&
                                        levels.rbegin()->first >= kBright));
}

void SurveyPalettes(MaskSurvey& survey) {
  std::map<MaskValue, MaskValue> index_of;
  bool has_plain_masks = false;
  bool colour_moves = false;
  bool index_changes = false;
  for (const Example& example : survey.examples) {
    if (example.mask.kind != Mask::Kind::kPalette) {
      has_plain_masks = true;
      continue;
    }
    for (const MaskSummary::Entry& entry : example.mask.entries) {
      const auto colour = survey.palette.emplace(entry.number, entry.colour).first->second;
      const auto index = index_of.emplace(entry.colour, entry.number).first->second;
      index_changes = index_changes || colour != entry.colour;
      colour_moves = colour_moves || index != entry.number;
    }
  }
  // Beside masks without a palette, one is read as they are: as colours, or as greys.
  const bool greys = !index_of.empty() && !index_of.rbegin()->first.is_colour();
  survey.palettes_disagree =
      (colour_moves && index_changes) ||
      (!index_of.empty() && has_plain_masks && (greys || survey.has_rgb_colours));
}

// PNG optimizers lower a file's bit depth and keep its displayed grays, whereas other programs
// store class numbers in few bits. The reading that gives fewer values over all masks is the
// consistent one.
bool AreScaledSamplesDisplayed(const MaskSurvey& survey) {
  if (!survey.has_scaled_samples || !survey.palette.empty()) return false;
  if (survey.colours.size() != survey.numbers.size()) {
    return survey.colours.size() < survey.numbers.size();
  }
  return std::ranges::any_of(survey.examples, [](const Example& example) {
    return example.mask.encoding.bit_depth == 1 && example.mask.white_pixels > 0;
  });
}

bool IsBlackDeclaredBackground(const MaskSurvey& survey) {
  int balance = 0;
  for (const Example& example : survey.examples) {
    if (example.mask.white_pixels == 0) continue;
    const bool indexed = example.mask.kind == Mask::Kind::kPalette;  // Index 0 may be white.
    const MaskEncoding& encoding = example.mask.encoding;
    const bool declared = encoding.inversion != MaskEncoding::Inversion::kNone ||
                          encoding.alpha_role != AlphaRole::kNone ||
                          (encoding.no_data == 0U && !indexed);
    balance += declared ? 1 : -1;
  }
  return balance >= 0;
}

// A table may list the stored samples of masks below 8 bits, or the grays that they display.
MaskReading ChooseScaledReading(const LabelTable& table, const MaskSurvey& survey) {
  auto lookup = table.Lookup();
  if (survey.black_and_white && lookup.contains(kWhite) && lookup.at(kWhite) == kIgnoreLabel) {
    lookup.erase(kWhite);
  } else if (!survey.black_and_white) {
    lookup.emplace(kWhite, kIgnoreLabel);
  }
  const auto covers = [&](const ValueUses& uses) {
    return std::ranges::all_of(uses, [&](const auto& entry) {
      return lookup.contains(entry.first) || entry.second.no_data_pixels > 0;
    });
  };
  if (covers(survey.numbers) == covers(survey.colours)) return survey.default_reading;
  return covers(survey.numbers) ? MaskReading::kNumbers : MaskReading::kColours;
}

// The same classes, with their colours for values.
LabelTable ByOwnColours(LabelTable table) {
  for (LabelClass& entry : table.classes) entry.values = {MaskValue(entry.colour)};
  table.ignore.clear();
  const auto lookup = table.Lookup();
  for (const MaskValue value : {MaskValue(kIgnoreColour), kBlack}) {
    if (!lookup.contains(value)) table.ignore.push_back(value);
  }
  return table;
}

// Whether all that the table lacks is a few stray pixels.
bool HasOnlyStrays(const std::map<MaskValue, Label>& lookup, const MaskSurvey& survey) {
  std::int64_t all = 0;
  std::int64_t stray = 0;
  for (const auto& [value, use] : survey.colours) {
    all += use.pixels;
    if (lookup.contains(value)) continue;
    if (use.solid || 2 * use.thin_pixels > use.pixels + 100) return false;
    stray += use.pixels;
  }
  return stray > 0 && 1000 * stray < all;
}

}  // namespace

std::vector<MaskValue> MaskSurvey::ListNoData(MaskReading reading) const {
  std::vector<MaskValue> no_data;
  for (const auto& [value, use] : values(reading)) {
    if (use.no_data_pixels > 0) no_data.push_back(value);
  }
  return no_data;
}

std::optional<MaskValue> MaskSurvey::FindSoleLabel(MaskReading reading) const {
  const ValueUses& uses = values(reading);
  if (uses.size() < 2 || ListNoData(reading).size() + 1 != uses.size()) return std::nullopt;
  return std::ranges::find_if(uses, [](auto& e) { return e.second.no_data_pixels == 0; })->first;
}

int MaskSurvey::HighestNumber() const {
  int highest = -1;
  for (const auto& [value, use] : numbers) {
    if (value != kBlack && use.no_data_pixels > 0) continue;
    if (!value.is_colour() && value != kWhite && value != kNoData) highest = value.number();
  }
  return highest;
}

bool MaskSurvey::Fits(const LabelTable& table, double share) const {
  const Labeller labeller(table);
  const auto read =
      std::ranges::count_if(examples, [&](auto& e) { return !labeller.Fault(e.mask); });
  return static_cast<double>(read) >= share * static_cast<double>(examples.size());
}

MaskSurvey Survey(std::span<const Example> examples) {
  MaskSurvey survey{.examples = examples};
  ValueUses lossy;
  // Each image has one vote, so that a few large ones do not decide.
  const double vote = 1 / static_cast<double>(examples.size());
  for (const Example& example : examples) {
    const MaskSummary& mask = example.mask;
    survey.white_share +=
        vote * static_cast<double>(mask.white_pixels) / static_cast<double>(mask.pixels);
    survey.white_border_share += vote * mask.white_border_share;
    // A photo among the masks is a fault of its own, and must not change how the others are read.
    if (mask.photographic && (mask.lossy || mask.partial)) continue;
    survey.lossy = survey.lossy || mask.lossy;
    survey.has_scaled_samples = survey.has_scaled_samples || mask.encoding.bit_depth < 8;
    for (const MaskSummary::Entry& entry : mask.entries) {
      survey.has_rgb_colours =
          survey.has_rgb_colours || (entry.number.is_colour() && !mask.two_level);
      if (!mask.lossy) Add(entry, example, survey.numbers[entry.number]);
      Add(entry, example, (mask.lossy ? lossy : survey.colours)[entry.colour]);
    }
  }
  SurveyPalettes(survey);
  if (survey.palettes_disagree || AreScaledSamplesDisplayed(survey)) {
    survey.default_reading = MaskReading::kColours;
  }
  survey.black_is_background = IsBlackDeclaredBackground(survey);
  survey.paints = FindPaints(survey, lossy);
  survey.black_and_white = AreBlackAndWhite(survey);
  return survey;
}

LabelTable FitReading(LabelTable table, const MaskSurvey& survey) {
  auto lookup = table.Lookup();
  lookup.erase(kNoData);
  if (lookup.empty()) return table;
  const bool coloured = lookup.rbegin()->first.is_colour();
  if (!coloured && survey.has_rgb_colours && table.reading != MaskReading::kTwoLevel) {
    LabelTable painted = ByOwnColours(table);
    if (!painted.Lookup().rbegin()->first.is_colour()) return table;
    painted = FitReading(std::move(painted), survey);
    return survey.Fits(painted, 1) ? painted : table;
  }
  if (table.reading == MaskReading::kNumbers && (coloured || survey.palettes_disagree)) {
    table.reading = MaskReading::kColours;
  }
  if (table.reading == MaskReading::kNumbers && survey.has_scaled_samples) {
    table.reading = ChooseScaledReading(table, survey);
  }
  // A threshold would turn no-data into black or white.
  const auto is_third_value = [&](MaskValue v) { return v != kBlack && v != kWhite; };
  if (table.reading == MaskReading::kTwoLevel &&
      std::ranges::any_of(survey.ListNoData(MaskReading::kColours), is_third_value)) {
    table.reading = MaskReading::kColours;
  }
  if (lookup.size() == 2 && lookup.contains(kBlack) && lookup.contains(kWhite)) {
    if (survey.black_and_white) table.reading = MaskReading::kTwoLevel;
    if (table.reading == MaskReading::kTwoLevel) return table;
  }

  std::vector<MaskValue> values;
  values.reserve(lookup.size());
  for (const auto& [value, label] : lookup) values.push_back(value);
  const bool soft = survey.lossy || !survey.paints.empty();
  if (coloured ? soft || HasOnlyStrays(lookup, survey) : soft && AreApart(values)) {
    table.reading = MaskReading::kNearest;
    // White is ignored by default, and would draw the lightest edges.
    const auto is_white = [](MaskValue v) {
      return Distance(v.colour(), kWhite.colour()) <= kLossyNoise;
    };
    if (std::ranges::none_of(survey.paints, is_white) && !survey.colours.contains(kWhite)) {
      std::erase(table.ignore, kWhite);
    }
  }
  return table;
}

}  // namespace fcnseg
