#include "data/labels/mask_summary.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/hash.h"
#include "data/labels/colours.h"

namespace fcnseg {
namespace {

// A pixel is flat if those this far to each side of it are like it.
constexpr int kReach = 2;
constexpr int kFlatIfLossy = 8;
constexpr std::size_t kMostColours = 256;

struct Tally {
  std::uint32_t code = 0;
  std::uint32_t pixels = 0;
  std::uint32_t flat = 0;
  std::uint32_t in_lines = 0;
  std::uint32_t in_transitions = 0;
  std::uint32_t specks = 0;  // Pixels in runs of one or two.
};

// Each run is judged by its middle pixel, until its value has shown itself to be solid.
class Tallier {
 public:
  Tallier(const Mask& mask, std::uint32_t enough) : mask_(mask), enough_(enough) {}

  std::vector<Tally> Count() {
    // Noise makes many runs, and in a large mask a few rows tell as much as all.
    const int row_step = std::clamp(mask_.size().height / 128, 1, 7) | 1;
    mask_.ForEachRun([&](int x, int y, int length, std::uint32_t code) {
      Tally& tally = Find(code);
      tally.pixels += length;
      if (length <= kReach) tally.specks += length;
      if (mask_.lossy) {
        if (y % row_step == 0 && IsNearlyFlat(x + length / 2, y, code)) {
          tally.flat += length * row_step;
        }
      } else if (tally.flat <= enough_) {
        Judge(x, y, length, tally);
      }
    });
    return std::move(tallies_);
  }

 private:
  Tally& Find(std::uint32_t code) {
    // Places count from 1. Greys, in one channel or in three, have a slot each.
    std::uint32_t& recent = recent_[(code ^ (code >> 7) ^ (code >> 13)) % recent_.size()];
    if (recent == 0 || tallies_[recent - 1].code != code) {
      std::uint32_t& place = places_[code];
      if (place == 0) {
        tallies_.push_back({code});
        place = tallies_.size();
      }
      recent = place;
    }
    return tallies_[recent - 1];
  }

  [[nodiscard]] std::uint32_t At(int x, int y) const {
    const auto [width, height] = mask_.size();
    return mask_.Code(std::clamp(x, 0, width - 1), std::clamp(y, 0, height - 1));
  }

  [[nodiscard]] bool IsNearlyFlat(int x, int y, std::uint32_t code) const {
    const auto near = [&](int u, int v) {
      const std::uint32_t other = At(u, v);
      return other == code || Distance(mask_.Colour(other), mask_.Colour(code)) <= kFlatIfLossy;
    };
    return near(x, y - kReach) && near(x, y + kReach) && near(x - kReach, y) && near(x + kReach, y);
  }

  void Judge(int x, int y, int length, Tally& tally) const {
    const std::uint32_t above = At(x + length / 2, y - kReach);
    const std::uint32_t below = At(x + length / 2, y + kReach);
    if (length > 2 * kReach && above == tally.code && below == tally.code) {
      tally.flat += length;
    } else if (length <= 2 * kReach ? At(x - 1, y) == At(x + length, y) : above == below) {
      tally.in_lines += length;
    } else if (IsBetween(tally.code, above, below) ||
               (length <= 2 * kReach && IsBetween(tally.code, At(x - 1, y), At(x + length, y)))) {
      tally.in_transitions += length;
    }
  }

  // Tests each channel by itself, because editors that blend in linear light leave the line from
  // `a` to `b`.
  [[nodiscard]] bool IsBetween(std::uint32_t code, std::uint32_t a, std::uint32_t b) const {
    if (code == a || code == b) return false;
    return std::ranges::all_of(std::array{&Rgb::red, &Rgb::green, &Rgb::blue}, [&](auto channel) {
      const auto [low, high] = std::minmax({mask_.Colour(a).*channel, mask_.Colour(b).*channel});
      const int level = mask_.Colour(code).*channel;
      return level >= low - kMaxRoundingError && level <= high + kMaxRoundingError;
    });
  }

  const Mask& mask_;
  std::uint32_t enough_;
  std::vector<Tally> tallies_;
  std::unordered_map<std::uint32_t, std::uint32_t> places_;
  std::array<std::uint32_t, 1024> recent_{};
};

// Joins the flat colours of a lossy mask that are within noise of a flatter one.
std::vector<Tally> JoinNoise(std::vector<Tally> tallies, const Mask& mask) {
  std::erase_if(tallies, [](const Tally& tally) { return tally.flat == 0; });
  std::ranges::stable_sort(tallies, std::greater(), &Tally::flat);
  std::vector<Tally> centres;
  for (const Tally& tally : tallies) {
    const Rgb colour = mask.Colour(tally.code);
    const int noise = MaskValue(colour).is_colour() ? kLossyNoise : kLossyNoise / 2;
    const auto centre = std::ranges::find_if(centres, [&](const Tally& other) {
      return Distance(mask.Colour(other.code), colour) <= noise;
    });
    if (centre == centres.end()) {
      centres.push_back(tally);
    } else {
      centre->pixels += tally.pixels;
      centre->flat += tally.flat;
    }
  }
  return centres;
}

bool IsBlackOrWhite(Rgb colour, int noise) {
  return std::min(Distance(colour, kBlack.colour()), Distance(colour, kWhite.colour())) < noise;
}

bool IsTwoLevel(const Mask& mask, const std::vector<Tally>& tallies, std::uint32_t enough) {
  constexpr int kMostTint = 64;
  int brightest = 0;
  std::int64_t flat_midtones = 0;
  std::int64_t midtones = 0;
  std::int64_t tinted = 0;
  for (const Tally& tally : tallies) {
    if (mask.bytes.channels == 2 && tally.code > 255) return false;
    const Rgb colour = mask.Colour(tally.code);
    const auto [low, high] = std::minmax({colour.red, colour.green, colour.blue});
    brightest = std::max<int>(brightest, high);
    if (high - low > (mask.lossy ? kMostTint : kLosslessNoise)) tinted += tally.pixels;
    if (IsBlackOrWhite(colour, kLossyNoise)) continue;
    midtones += tally.pixels;
    flat_midtones += tally.flat;
  }
  // Small class numbers would all pass for black.
  return (brightest == 0 || brightest >= kLossyNoise) && flat_midtones <= enough &&
         tinted <= (mask.lossy ? enough : 0) && 2 * midtones <= mask.size().area();
}

// A photo's tones are continuous: it has many, in specks or in areas that differ little.
bool IsPhotographic(const Mask& mask, const std::vector<Tally>& tallies,
                    const MaskSummary& summary) {
  constexpr std::size_t kFewValues = 32;
  constexpr int kMostCrowded = 3;
  if (tallies.size() <= kFewValues || summary.two_level) return false;
  std::int64_t specks = 0;
  for (const Tally& tally : tallies) {
    specks += mask.lossy ? std::int64_t{tally.pixels} - tally.flat : tally.specks;
  }
  if (!mask.lossy) return 4 * specks > summary.pixels;
  const auto is_crowded = [&](const MaskSummary::Entry& entry) {
    return std::ranges::count_if(summary.entries, [&](const MaskSummary::Entry& other) {
             return Distance(entry.colour.colour(), other.colour.colour()) < 3 * kLossyNoise / 2;
           }) > 1;
  };
  return 4 * specks > 3 * summary.pixels ||
         std::ranges::count_if(summary.entries, is_crowded) > kMostCrowded;
}

double WhiteBorderShare(const Mask& mask) {
  const auto [width, height] = mask.size();
  double all = 0;
  double white = 0;
  for (int y = 0; y < height; ++y) {
    const int step = y == 0 || y == height - 1 ? 1 : std::max(width - 1, 1);
    for (int x = 0; x < width; x += step) {
      ++all;
      if (IsWhitish(mask.Colour(mask.Code(x, y)))) ++white;
    }
  }
  return white / all;
}

}  // namespace

MaskValue ValueOf(const Mask& mask, std::uint32_t code, MaskReading reading) {
  if (reading == MaskReading::kNumbers) code = mask.encoding.Unscale(code);
  const bool number = mask.kind == Mask::Kind::kGrey ||
                      (mask.kind == Mask::Kind::kPalette && reading == MaskReading::kNumbers);
  return number ? MaskValue(static_cast<std::uint16_t>(code)) : MaskValue(mask.Colour(code));
}

MaskSummary Summarise(const Mask& mask) {
  MaskSummary summary{.kind = mask.kind,
                      .encoding = mask.encoding,
                      .lossy = mask.lossy,
                      .pixels = mask.size().area(),
                      .white_border_share = WhiteBorderShare(mask),
                      .hash = HashOf(mask.bytes.values)};
  // Where soft edges cross, a few pixels look flat by chance.
  const auto enough = static_cast<std::uint32_t>(4 + summary.pixels / 5000);
  const std::vector<Tally> tallies = Tallier(mask, enough).Count();
  for (const Tally& tally : tallies) {
    if (IsWhitish(mask.Colour(tally.code))) summary.white_pixels += tally.pixels;
  }
  summary.two_level = IsTwoLevel(mask, tallies, enough);

  std::vector<Tally> kept = mask.lossy ? JoinNoise(tallies, mask) : tallies;
  if (mask.lossy) std::erase_if(kept, [&](const Tally& tally) { return tally.flat <= enough; });
  const std::size_t most = mask.kind == Mask::Kind::kRgb ? kMostColours : kMaxClasses;
  if (kept.size() > most) {
    summary.partial = true;
    std::ranges::stable_sort(kept, std::greater(),
                             [&](const Tally& t) { return std::pair(t.flat > enough, t.pixels); });
    kept.resize(most);
  }
  summary.entries.reserve(kept.size());
  for (const Tally& tally : kept) {
    summary.entries.push_back({ValueOf(mask, tally.code, MaskReading::kNumbers),
                               ValueOf(mask, tally.code, MaskReading::kColours), tally.pixels,
                               tally.flat > enough, 2 * tally.in_lines > tally.pixels,
                               2 * tally.in_transitions > tally.pixels, mask.IsNoData(tally.code)});
  }
  summary.photographic =
      mask.encoding.alpha_role == AlphaRole::kCutout || IsPhotographic(mask, tallies, summary);
  return summary;
}

}  // namespace fcnseg
