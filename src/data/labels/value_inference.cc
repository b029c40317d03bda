#include "data/labels/value_inference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "data/labels/colours.h"
#include "data/labels/levels.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

// More unnamed colours than this are not classes.
constexpr std::size_t kMaxUnnamedColours = 256;
// How many class numbers below the highest may be unused before it looks like a stray value.
constexpr int kMaxUnusedNumbers = 32;

bool NamesNoObject(const std::string& name) {
  const std::string key = NameKey(name);
  return NamesVoid(name) || key == "unknown" || key.contains("background");
}

class TableBuilder {
 public:
  TableBuilder(const MaskSurvey& survey, const ValueRequest& request, Observer& observer)
      : survey_(survey), request_(request), names_(request.names), observer_(observer) {}

  LabelTable Build() {
    table_.ignore = request_.ignore;
    table_.reading = survey_.default_reading;
    const std::optional<MaskValue> sole_label = survey_.FindSoleLabel(table_.reading);
    if (!sole_label) IgnoreNoData();
    if (IsBlackAndWhite()) {
      UseBlackAndWhite();
    } else if (sole_label && IsForeground(*sole_label)) {
      const bool swap = !names_.empty() && NamesNoObject(names_[1]);
      AddClass(swap ? *sole_label : kBlack);
      AddClass(swap ? kBlack : *sole_label);
    } else if (!survey_.paints.empty()) {
      UsePaints();
    } else {
      UseFoundValues();
    }
    return table_;
  }

 private:
  [[nodiscard]] const std::filesystem::path& FirstFile(MaskValue value) const {
    return *survey_.values(table_.reading).at(value).first_file;
  }

  [[nodiscard]] bool IsIgnored(MaskValue value) const {
    return std::ranges::contains(table_.ignore, value);
  }

  // Whether the only value other than no-data makes a binary table with 0.
  [[nodiscard]] bool IsForeground(MaskValue sole_label) const {
    return sole_label != kBlack && !IsIgnored(sole_label) && !IsIgnored(kBlack) &&
           (names_.empty() || names_.size() == 2);
  }

  // Whether the names leave none over unless this no-data value is a class. Unnamed, only 0 is.
  [[nodiscard]] bool IsClassDespiteNoData(MaskValue value) const {
    if (names_.empty()) return value == kBlack;
    if (value == kNoData) return false;
    const auto name_count = std::ssize(names_);
    if (survey_.HighestNumber() < name_count) return value.number() < name_count;
    // Gray levels take one name each.
    if (value == kBlack && survey_.black_and_white) return true;
    return survey_.HighestNumber() >= kVisibleGap &&
           std::ssize(survey_.values(table_.reading)) - std::ssize(request_.ignore) <= name_count;
  }

  void IgnoreNoData() {
    for (const MaskValue value : survey_.ListNoData(table_.reading)) {
      if (IsIgnored(value) || IsClassDespiteNoData(value)) continue;
      table_.ignore.push_back(value);
      if (value == kNoData) continue;
      observer_.Note(fmt::format("Masks declare {} as no-data: it is neither learned nor scored.",
                                 value.ToString()));
    }
  }

  [[nodiscard]] bool IsBlackAndWhite() const {
    if (!survey_.black_and_white || IsIgnored(kBlack) || IsIgnored(kWhite)) return false;
    // Names go with a palette's indices, whatever colours it shows them in.
    const bool indexed = !survey_.palette.empty() && !survey_.palettes_disagree;
    return names_.empty() || (names_.size() == 2 && !indexed);
  }

  void AddClass(std::string name, std::vector<MaskValue> values) {
    table_.classes.push_back({.name = std::move(name), .values = std::move(values)});
  }

  // The declared name for the next class, or one made from its value.
  void AddClass(MaskValue value) {
    const std::size_t number = table_.classes.size();
    AddClass(names_.empty() ? "class_" + value.ToString() : names_[number], {value});
  }

  void UseBlackAndWhite() {
    table_.reading = MaskReading::kTwoLevel;
    const bool mostly_white = survey_.white_share > 0.5 && survey_.white_border_share > 0.5;
    const bool white_background = mostly_white && !survey_.black_is_background;
    const std::string evidence =
        survey_.black_is_background
            ? "black is the stored value 0 or transparent, and white is the rest"
            : fmt::format("white covers {:.0f}% of the pixels and {:.0f}% of the borders",
                          100 * survey_.white_share, 100 * survey_.white_border_share);
    if (names_.empty()) {
      AddClass("background", {white_background ? kWhite : kBlack});
      AddClass("foreground", {white_background ? kBlack : kWhite});
      observer_.Note(fmt::format(
          "Masks are black and white: {} is background (class 0) and {} is class 1, since {}.",
          white_background ? "white" : "black", white_background ? "black" : "white", evidence));
      return;
    }
    const std::string& first = names_[0];
    const std::string& second = names_[1];
    // Names go from black to white, unless the name "background" and the masks say otherwise.
    const bool swap = NamesNoObject(white_background ? first : second);
    AddClass(swap ? kWhite : kBlack);
    AddClass(swap ? kBlack : kWhite);
    observer_.Note(fmt::format(
        "Masks are black and white: black is '{0}' and white is '{1}'; {2}. For the reverse, "
        "write 'classes: {{{1}: 0, {0}: 255}}'.",
        swap ? second : first, swap ? first : second, evidence));
  }

  void UsePaints() {
    std::vector<MaskValue> paints = survey_.paints;
    std::erase_if(paints, [&](MaskValue paint) {
      return std::ranges::any_of(table_.ignore, [&](MaskValue v) {
        return Distance(v.colour(), paint.colour()) <= kLosslessNoise;
      });
    });
    table_.reading = MaskReading::kNearest;
    RequireOrderOf(paints, survey_.examples[0].files.mask);
    for (const MaskValue value : paints) AddClass(value);
    observer_.Note(
        fmt::format("Masks {}, and are painted in {}: each is a class, in that order, and takes "
                    "the shades near it.",
                    survey_.lossy ? "are lossy" : "have soft edges", ToString(paints)));
  }

  void UseFoundValues() {
    std::vector<MaskValue> found;
    for (const auto& [value, use] : survey_.values(table_.reading)) {
      if (!IsIgnored(value)) found.push_back(value);
    }
    if (found.empty()) return UseNumbers(found);
    const std::optional<Levels> levels = FindLevels(survey_, table_.reading, table_.ignore);
    if (levels &&
        (names_.empty() || (names_.size() == levels->groups.size() && !found.back().is_colour()))) {
      return UseLevels(*levels);
    }
    if (found.back().is_colour()) return UseColours(found);
    if (found.size() > 2 && found.back() == kNoData && found.end()[-2] <= kWhite) found.pop_back();

    const auto close = [](MaskValue a, MaskValue b) {
      return b.number() - a.number() < kVisibleGap;
    };
    const bool indexed = !survey_.palette.empty() && table_.reading == MaskReading::kNumbers;
    const bool visible = !indexed && std::ranges::adjacent_find(found, close) == found.end();
    if (!visible || (!names_.empty() && names_.size() != found.size())) {
      return UseNumbers(found);
    }
    for (const MaskValue value : found) AddClass(value);
    observer_.Note(fmt::format("Masks hold the grey levels {}: each is a class, in that order.",
                               ToString(found)));
  }

  void UseLevels(const Levels& levels) {
    std::vector<std::string> groups;
    for (const std::vector<MaskValue>& group : levels.groups) {
      AddClass(group[0]);
      table_.classes.back().values = group;
      groups.push_back(
          fmt::to_string(fmt::join(std::views::transform(group, &MaskValue::ToString), " or ")));
    }
    table_.ignore.append_range(levels.strays);
    observer_.Note(fmt::format(
        "Masks hold the levels {}: each is a class, in that order.{}", Listed(groups, 12),
        levels.strays.empty()
            ? ""
            : fmt::format(" Stray pixels of {} are ignored.", ToString(levels.strays))));
  }

  // Names go to greys from dark to light, but colours have no order.
  void RequireOrderOf(const std::vector<MaskValue>& found,
                      const std::filesystem::path& file) const {
    const bool greys = !found.empty() && !found.back().is_colour() && found.size() == names_.size();
    if ((names_.empty() || greys) && found.size() <= kMaxUnnamedColours) return;
    throw Error({file,
                 fmt::format("the masks hold {} colours ({}), and which class each is is unclear",
                             found.size(), ToString(found)),
                 "Under 'classes:' in dataset.yaml, give a line such as 'road: \"#804080\"' for "
                 "each class."});
  }

  void UseColours(const std::vector<MaskValue>& found) {
    RequireOrderOf(found, FirstFile(found.back()));
    for (const MaskValue value : found) AddClass(value);
    observer_.Note(
        fmt::format("Masks hold the colours {}: each is a class, in that order.", ToString(found)));
  }

  // Classes take the numbers from 0 up, less those that are ignored.
  void UseNumbers(std::vector<MaskValue> found) {
    std::erase(found, kNoData);
    const bool has_void = !found.empty() && found.back() == kWhite;
    if (has_void) found.pop_back();
    const int highest = found.empty() ? -1 : found.back().number();
    if (has_void && highest == 1) RequireOneForegroundValue();
    if (!names_.empty()) return NumberDeclaredNames(highest);

    if (has_void) observer_.Note("Masks hold class numbers; 255 marks pixels to ignore.");
    RequireNoStrayNumber(found);
    for (int number = 0; number <= highest; ++number) {
      const MaskValue value(static_cast<std::uint16_t>(number));
      if (!IsIgnored(value)) AddClass(value);
    }
  }

  // With 0 ignored, [a, b, c] may be the numbers 1 to 3, or 0 to 2 with a name for the void. A mask
  // that holds 3 tells; so does a name such as "unlabelled".
  void NumberDeclaredNames(int highest) {
    const int count = static_cast<int>(names_.size());
    const bool skips_ignored = highest >= count;
    std::uint16_t number = 0;
    for (const std::string& name : names_) {
      while (skips_ignored && IsIgnored(MaskValue(number))) ++number;
      const MaskValue value(number++);
      if (!IsIgnored(value)) {
        AddClass(name, {value});
      } else if (value.number() < highest && !NamesNoObject(name)) {
        throw Error({request_.file,
                     fmt::format("ignores {}, and it is unclear whether that is class '{}'",
                                 value.ToString(), name),
                     "Give each class its value, in a line such as 'road: 1'."});
      } else {
        observer_.Note(
            fmt::format("Class '{}' has the value {}, which is ignored.", name, value.ToString()));
      }
    }
  }

  // If no mask holds both 1 and 255, they may be one class saved in two ways.
  void RequireOneForegroundValue() const {
    const MaskValue one(std::uint16_t{1});
    const auto holds_both = [&](const Example& example) {
      return std::ranges::count_if(example.mask.entries, [&](const MaskSummary::Entry& entry) {
               return entry.Read(table_.reading) == one || entry.Read(table_.reading) == kWhite;
             }) == 2;
    };
    if (std::ranges::any_of(survey_.examples, holds_both)) return;
    throw Error({FirstFile(kWhite),
                 fmt::format("holds 255 where other masks, such as {}, hold 1",
                             FirstFile(one).filename().string()),
                 "Say what 255 is in dataset.yaml: 'classes: {background: 0, object: [1, 255]}', "
                 "or 'ignore: [255]'."});
  }

  void RequireNoStrayNumber(const std::vector<MaskValue>& found) const {
    if (found.empty()) return;
    const int count = static_cast<int>(found.size());
    const int highest = found.back().number();
    const int allowed = survey_.palette.empty() ? std::max(kMaxUnusedNumbers, 3 * count) : 255;
    if (highest < kMaxClasses && highest + 1 - count <= allowed) return;
    throw Error({FirstFile(found.back()),
                 fmt::format("holds the label {}, far above most others (the masks hold {})",
                             highest, ToString(found)),
                 fmt::format("Correct the mask, or say what it is in dataset.yaml: 'ignore: [{}]', "
                             "or under 'classes:' a line such as 'road: {}' for each class.",
                             highest, highest)});
  }

  const MaskSurvey& survey_;
  const ValueRequest& request_;
  const std::vector<std::string>& names_;
  Observer& observer_;
  LabelTable table_;
};

}  // namespace

LabelTable InferFromValues(const MaskSurvey& survey, const ValueRequest& request,
                           Observer& observer) {
  return TableBuilder(survey, request, observer).Build();
}

}  // namespace fcnseg
