#include "schema/settings_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <type_traits>

#include "base/text.h"
#include "fcnseg/error.h"
#include "schema/setting_table.h"
#include "schema/spelling.h"
#include "schema/yaml_file.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAugmentKey = "augment";
constexpr int kMostBases = 16;

const std::map<std::string, std::string_view>& RecipeTexts() {
  static const std::map<std::string, std::string_view> kTexts = {
#include "built_in_recipes.inc"
  };
  return kTexts;
}

template <typename T>
T Parse(const Setting& setting, const std::string& text) {
  const auto refusal = [&](const char* remedy) {
    return OptionError(
        {.cause = fmt::format("{} cannot be '{}'", setting.key, text), .remedy = remedy});
  };
  if constexpr (std::is_same_v<T, std::string>) {
    return setting.key == kAugmentKey ? ToText(ParsePipeline(text)) : text;
  } else if constexpr (std::is_same_v<T, Size>) {
    return ParseSize(text);
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    return ParseNumbers(setting.key, text);
  } else if constexpr (std::is_same_v<T, Precision>) {
    const std::string name = Lowercase(text);
    if (name != "f32" && name != "fast") throw refusal("Give f32 or fast.");
    return name == "fast" ? Precision::kFast : Precision::kFloat32;
  } else if constexpr (std::is_same_v<T, bool>) {
    bool value = false;
    if (YAML::convert<bool>::decode(YAML::Node(Lowercase(text)), value)) return value;
    throw refusal("Give true or false.");
  } else {
    if (setting.form == "TIME") return static_cast<T>(ParseDuration(text));
    if (const auto number = ParseNumber<T>(text)) return *number;
    throw refusal(std::is_integral_v<T> ? "Give a whole number, in digits only."
                                        : "Give a number, as in 0.001 or 1e-3.");
  }
}

std::string TextOf(const YamlFile& yaml, const Setting& setting, const YAML::Node& node) {
  const std::string what = fmt::format("one value for {}", setting.key);
  if (setting.key == kAugmentKey && !node.IsScalar()) return ToText(ReadPipeline(yaml, node));
  if (setting.form == "WxH" && node.IsSequence() && node.size() == 2) {
    return yaml.Text(node[0], "a width") + "x" + yaml.Text(node[1], "a height");
  }
  return setting.form == "LIST" ? yaml.Joined(node, what) : yaml.Text(node, what);
}

std::string Spelling(Size size) { return ToString(size); }
std::string Spelling(Precision precision) { return precision == Precision::kFast ? "fast" : "f32"; }
std::string Spelling(const std::vector<double>& numbers) {
  return numbers.empty() ? std::string(kAuto) : fmt::to_string(fmt::join(numbers, ","));
}
std::string Spelling(const auto& value) { return fmt::to_string(value); }

// A file in `folder` comes before a built-in recipe, which sees no files.
YamlFile Open(const fs::path& name, const std::optional<fs::path>& folder) {
  const fs::path file = folder.value_or("") / name;
  if (folder && fs::exists(file) && !fs::is_directory(file)) return YamlFile(file);
  const auto recipe = RecipeTexts().find(Lowercase(name.string()));
  if (recipe != RecipeTexts().end()) return {{}, std::string(recipe->second)};
  const std::vector<std::string> names = BuiltInRecipes();
  throw Error({file, "there is no such config file or built-in recipe",
               fmt::format("{}The recipes are {}.",
                           name.has_parent_path() ? "" : Suggestion(name.string(), names),
                           Listed(names, names.size()))});
}

TrainSettings Read(const YamlFile& yaml, int depth) {
  std::vector<std::string> keys = {"base"};
  ForEachSetting(
      [&](const Setting& setting, auto... /*members*/) { keys.emplace_back(setting.key); });
  const auto entries = yaml.Entries(yaml.root(), keys);

  TrainSettings settings;
  ForEachSetting([&](const Setting& setting, auto... /*members*/) {
    const auto entry = entries.find(std::string(setting.key));
    if (entry == entries.end()) return;
    try {
      Assign(settings, setting.key, TextOf(yaml, setting, entry->second));
      Validate(settings);
    } catch (const OptionError& error) {
      yaml.Fail(entry->second, error.problem().cause, error.problem().remedy);
    }
  });
  const auto base = entries.find("base");
  if (base == entries.end()) return settings;
  if (depth == kMostBases) yaml.Fail(base->second, "the bases go in a circle", "Remove one.");
  const auto folder = yaml.path().empty() ? std::nullopt : std::optional(yaml.path().parent_path());
  return Merge(settings,
               Read(Open(yaml.Text(base->second, "a file or recipe"), folder), depth + 1));
}

}  // namespace

TrainSettings ReadSettings(const fs::path& file) { return Read(Open(file, fs::path()), 0); }

TrainSettings ReadBuiltInRecipe(const std::string& name) { return Read(Open(name, {}), 0); }

std::vector<std::string> BuiltInRecipes() {
  std::vector<std::string> names;
  for (const auto& [name, text] : RecipeTexts()) names.push_back(name);
  return names;
}

void Assign(TrainSettings& settings, std::string_view key, const std::string& text) {
  ForEachSetting([&]<typename T>(const Setting& setting, std::optional<T> TrainSettings::* given,
                                 auto /*chosen*/) {
    if (setting.key == key) settings.*given = Parse<T>(setting, text);
  });
}

std::string ToYaml(const TrainSettings& settings) {
  YAML::Emitter yaml;
  yaml << YAML::BeginMap;
  ForEachSetting([&](const Setting& setting, auto given, auto /*chosen*/) {
    const auto& value = settings.*given;
    if (!value) return;
    yaml << std::string(setting.key);
    if (setting.key != kAugmentKey) {
      yaml << Spelling(*value);
      return;
    }
    yaml << YAML::BeginSeq;
    for (const Transform& step : ParsePipeline(Spelling(*value))) yaml << YAML::Load(ToText(step));
    yaml << YAML::EndSeq;
  });
  yaml << YAML::EndMap << YAML::Newline;
  return yaml.c_str();
}

SettingTexts ToTexts(const TrainSettings& settings) {
  SettingTexts texts;
  ForEachSetting([&](const Setting& setting, auto given, auto /*chosen*/) {
    if (const auto& value = settings.*given) texts[std::string(setting.key)] = Spelling(*value);
  });
  if (settings.augment) texts[std::string(kAugmentKey)] = ToText(ParsePipeline(*settings.augment));
  return texts;
}

TrainSettings FromTexts(const SettingTexts& texts) {
  TrainSettings settings;
  for (const auto& [key, text] : texts) Assign(settings, key, text);
  Validate(settings);
  return settings;
}

TrainSettings Merge(TrainSettings preferred, TrainSettings fallback) {
  const auto replace_together = [&](auto... members) {
    if (((preferred.*members).has_value() || ...)) ((fallback.*members).reset(), ...);
  };
  using S = TrainSettings;
  replace_together(&S::iters, &S::epochs, &S::seconds);
  replace_together(&S::scale, &S::long_side, &S::short_side);
  replace_together(&S::warmup, &S::warmup_iters);
  replace_together(&S::val_split, &S::fold);
  if (preferred.crop) fallback.whole_images.reset();
  // They count another model's outputs.
  if (preferred.model && fallback.model && preferred.model != fallback.model) {
    fallback.loss_weights.reset();
  }
  ForEachSetting([&](const Setting& /*setting*/, auto given, auto /*chosen*/) {
    if (!(preferred.*given)) preferred.*given = fallback.*given;
  });
  return preferred;
}

}  // namespace fcnseg
