#include "schema/recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <type_traits>

#include "base/text.h"
#include "fcnseg/error.h"
#include "schema/setting_table.h"

namespace fcnseg {
namespace {

template <typename T>
void RequireRange(std::string_view name, T value, double low, double high) {
  if (low == high || (static_cast<double>(value) >= low && static_cast<double>(value) <= high)) {
    return;
  }
  throw OptionError({.cause = fmt::format("{} cannot be {}", name, value),
                     .remedy = fmt::format("Give a value from {:g} to {:g}.", low, high)});
}

int PlaceOfWord(const Setting& setting, const std::string& word) {
  const std::vector<std::string_view> words = Split(setting.form, "|");
  const auto found = std::ranges::find(words, Lowercase(word));
  if (found != words.end()) return static_cast<int>(found - words.begin());
  throw OptionError({.cause = fmt::format("there is no {} '{}'", setting.key, word),
                     .remedy = fmt::format("Choose {}.", fmt::join(words, " or "))});
}

template <typename T>
void Check(const Setting& setting, const T& value) {
  const auto& [key, form, help, low, high] = setting;
  if constexpr (std::is_same_v<T, std::string>) {
    if (form.contains('|')) PlaceOfWord(setting, value);
  } else if constexpr (std::is_same_v<T, Size>) {
    RequireRange(fmt::format("the {}'s width", key), value.width, low, high);
    RequireRange(fmt::format("the {}'s height", key), value.height, low, high);
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    for (const double each : value) RequireRange(key, each, low, high);
  } else if constexpr (std::is_arithmetic_v<T>) {
    RequireRange(form == "TIME" ? fmt::format("{} in seconds", key) : key, value, low, high);
  }
}

void CheckClassWeights(const std::string& text) {
  const std::vector<double> weights = ListedClassWeights(text);
  for (const double weight : weights) RequireRange("a class's weight", weight, 0, 1e6);
  if (!weights.empty()) RequireRange("the largest weight", std::ranges::max(weights), 1e-6, 1e6);
}

void Exclude(bool both, std::string_view names) {
  if (!both) return;
  throw OptionError(
      {.cause = fmt::format("{} exclude each other", names), .remedy = "Give only one of them."});
}

template <typename... T>
void RequireAtMostOne(std::string_view names, const std::optional<T>&... settings) {
  Exclude((int{settings.has_value()} + ...) > 1, names);
}

}  // namespace

double ParseDuration(std::string_view text) {
  const std::string lower = Lowercase(Trim(text));
  const std::string number = lower.substr(0, lower.find_first_of("smh"));
  const std::string_view unit = std::string_view(lower).substr(number.size());
  if (const auto amount = ParseNumber<double>(number)) {
    if (unit.empty() || unit == "s" || unit == "sec") return *amount;
    if (unit == "m" || unit == "min") return *amount * 60;
    if (unit == "h") return *amount * 3600;
  }
  throw OptionError({.cause = fmt::format("'{}' is not a length of time", text),
                     .remedy = "Write it as in 90s, 5m or 1.5h."});
}

std::optional<Fold> ParseFold(std::string_view text) {
  if (Lowercase(text) == kNothing) return std::nullopt;
  if (const auto parts = Split(text, "/"); parts.size() == 2) {
    const Fold fold{ParseNumber<int>(parts[0]).value_or(0), ParseNumber<int>(parts[1]).value_or(0)};
    if (fold.number >= 1 && fold.number <= fold.count && fold.count >= 2) return fold;
  }
  throw OptionError({.cause = fmt::format("fold cannot be '{}'", text),
                     .remedy = "Write 1/5 to 5/5 for the five folds of five."});
}

std::vector<double> ParseNumbers(std::string_view key, std::string_view text) {
  std::vector<double> numbers;
  if (Lowercase(Trim(text)) == kAuto) return numbers;
  const std::vector<std::string_view> items = Split(text, "[,]");
  for (const std::string_view item : items) {
    if (const auto number = ParseNumber<double>(item)) numbers.push_back(*number);
  }
  if (!items.empty() && numbers.size() == items.size()) return numbers;
  throw OptionError({.cause = fmt::format("{} cannot be '{}'", key, text),
                     .remedy = key == "class_weights"
                                   ? "Give auto, none, balanced, or numbers as in 1,2.5,4."
                                   : "Give numbers, as in 1,0.4."});
}

std::vector<double> ListedClassWeights(std::string_view text) {
  const std::string word = Lowercase(text);
  if (word == kNothing || word == "balanced") return {};
  return ParseNumbers("class_weights", text);
}

void Validate(const TrainSettings& settings) {
  RequireAtMostOne("iters, epochs and time", settings.iters, settings.epochs, settings.seconds);
  RequireAtMostOne("scale, long_side and short_side", settings.scale, settings.long_side,
                   settings.short_side);
  ForEachSetting([&](const Setting& setting, auto given, auto /*chosen*/) {
    if (const auto& value = settings.*given) Check(setting, *value);
  });
  if (settings.augment) std::ignore = ParsePipeline(*settings.augment);
  if (settings.class_weights) CheckClassWeights(*settings.class_weights);
  const std::string val_split = Lowercase(settings.val_split.value_or(std::string(kAuto)));
  Exclude(settings.fold && ParseFold(*settings.fold) && val_split != kAuto && val_split != kNothing,
          "fold and val_split");
  Exclude(settings.warmup > 0 && settings.warmup_iters > 0, "warmup and warmup_iters");
  const bool mines = std::ranges::any_of(settings.ohem_threshold.value_or(std::vector<double>()),
                                         [](double threshold) { return threshold > 0; });
  Exclude(mines && Lowercase(settings.loss_reduction.value_or("mean")) != "mean",
          "ohem_threshold and a loss_reduction other than mean");
}

void Override(Recipe& recipe, const TrainSettings& settings) {
  ForEachSetting([&]<typename T>(const Setting& setting, std::optional<T> TrainSettings::* given,
                                 auto chosen) {
    if constexpr (!std::is_null_pointer_v<decltype(chosen)>) {
      using Chosen = std::remove_reference_t<decltype(recipe.*chosen)>;
      const std::optional<T>& value = settings.*given;
      if (!value) return;
      if constexpr (std::is_same_v<Chosen, Pipeline>) {
        recipe.*chosen = ParsePipeline(*value);
      } else if constexpr (std::is_enum_v<Chosen> && !std::is_enum_v<T>) {
        recipe.*chosen = static_cast<Chosen>(PlaceOfWord(setting, *value));
      } else {
        recipe.*chosen = *value;
      }
    }
  });
}

TrainSettings ToSettings(const Recipe& recipe) {
  TrainSettings settings;
  ForEachSetting([&]<typename T>(const Setting& setting, std::optional<T> TrainSettings::* given,
                                 auto chosen) {
    if constexpr (!std::is_null_pointer_v<decltype(chosen)>) {
      using Chosen = std::remove_cvref_t<decltype(recipe.*chosen)>;
      if constexpr (std::is_same_v<Chosen, Pipeline>) {
        settings.*given = ToText(recipe.*chosen);
      } else if constexpr (std::is_enum_v<Chosen> && !std::is_enum_v<T>) {
        settings.*given = Split(setting.form, "|")[static_cast<std::size_t>(recipe.*chosen)];
      } else {
        settings.*given = recipe.*chosen;
      }
    }
  });
  switch (recipe.budget.unit) {
    case Budget::Unit::kIterations:
      settings.iters = static_cast<std::int64_t>(recipe.budget.amount);
      break;
    case Budget::Unit::kEpochs:
      settings.epochs = recipe.budget.amount;
      break;
    case Budget::Unit::kSeconds:
      settings.seconds = recipe.budget.amount;
      break;
  }
  if (recipe.resolution.rule == WorkingResolution::Rule::kScale) {
    settings.scale = recipe.resolution.value;
  } else if (recipe.resolution.rule == WorkingResolution::Rule::kLongSide) {
    settings.long_side = static_cast<int>(recipe.resolution.value);
  } else {
    settings.short_side = static_cast<int>(recipe.resolution.value);
  }
  return settings;
}

}  // namespace fcnseg
