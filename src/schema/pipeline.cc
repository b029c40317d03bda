#include "schema/pipeline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "fcnseg/error.h"
#include "schema/spelling.h"
#include "schema/yaml_file.h"

namespace fcnseg {
namespace {

using Kind = Transform::Kind;

constexpr double kLongestSide = 16384;
constexpr std::size_t kMostTransforms = 64;

struct Argument {
  enum class Form : std::uint8_t { kNumber, kSize, kColour, kWord };
  std::string name;
  std::vector<double> usual;  // A number without one must be given.
  double low = 0;
  double high = 1;
  Form form = Form::kNumber;
  std::vector<std::string> words;
};

struct Signature {
  std::string name;
  std::vector<Argument> arguments;
};

Argument Word(std::string name, double usual, std::vector<std::string> words) {
  return {std::move(name), {usual}, 0, 0, Argument::Form::kWord, std::move(words)};
}

// In the order of Transform::Kind.
const std::vector<Signature>& Signatures() {
  static const std::vector<Signature> kSignatures = [] {
    const Argument target{"target_size", {}, 1, kLongestSide, Argument::Form::kSize};
    const Argument fill{"im_padding_value", {127.5}, -1e9, 1e9, Argument::Form::kColour};
    const Argument ignored{"label_padding_value", {255}, 255, 255};
    const auto side = [](const char* name, std::vector<double> usual = {}) {
      return Argument{name, std::move(usual), 1, kLongestSide};
    };
    return std::vector<Signature>{
        {"Standard", {{"max_zoom", {1.4}, 1, 8}, {"flip_prob", {0.5}}, {"colour_range", {0.3}}}},
        {"Resize",
         {target, Word("interp", 1, {"NEAREST", "LINEAR", "CUBIC", "AREA", "LANCZOS4", "RANDOM"}),
          Word("keep_ratio", 0, {"false", "true"}), side("size_divisor", {1})}},
        {"ResizeByLong", {side("long_size")}},
        {"ResizeByShort", {side("short_size"), side("max_size", {kLongestSide})}},
        {"ResizeRangeScaling", {side("min_value", {400}), side("max_value", {600})}},
        {"RandomShortSide", {side("min_value"), side("max_value")}},
        {"ScalePadding", {target, fill, ignored}},
        {"LimitLong", {side("min_long", {1}), side("max_long", {kLongestSide})}},
        {"ResizeStepScaling",
         {{"min_scale_factor", {0.75}, 0.01, 16},
          {"max_scale_factor", {1.25}, 0.01, 16},
          {"scale_step_size", {0.25}, 0, 16}}},
        {"RandomScaleAspect", {{"min_scale", {0.5}}, {"aspect_ratio", {0.33}}}},
        {"RandomRotation", {{"max_rotation", {15}, 0, 360}, fill, ignored}},
        {"RandomPaddingCrop",
         {{"crop_size", {}, 1, kLongestSide, Argument::Form::kSize}, fill, ignored}},
        {"Padding", {target, fill, ignored}},
        {"PaddingByAspectRatio", {{"aspect_ratio", {1}, 0.05, 20}, fill, ignored}},
        {"RandomHorizontalFlip", {{"prob", {0.5}}}},
        {"RandomVerticalFlip", {{"prob", {0.1}}}},
        {"RandomDistort",
         {{"brightness_range", {0.5}},
          {"brightness_prob", {0.5}},
          {"contrast_range", {0.5}},
          {"contrast_prob", {0.5}},
          {"saturation_range", {0.5}},
          {"saturation_prob", {0.5}},
          {"hue_range", {18}, 0, 255},
          {"hue_prob", {0.5}},
          {"sharpness_range", {0.5}},
          {"sharpness_prob", {0}}}},
        {"RandomBlur",
         {{"prob", {0.1}}, Word("blur_type", 0, {"gaussian"}), {"max_sigma", {0}, 0, 32}}},
        {"RandomNoise", {{"prob", {0.5}}, {"max_sigma", {10}, 0, 1e9}}},
    };
  }();
  return kSignatures;
}

const Signature& SignatureOf(Kind kind) { return Signatures()[static_cast<std::size_t>(kind)]; }

Kind ReadKind(const YamlFile& yaml, const YAML::Node& node) {
  const std::string written = yaml.Text(node, "a transform's name");
  std::vector<std::string> names;
  for (const Signature& signature : Signatures()) {
    if (Lowercase(signature.name) == Lowercase(written)) return static_cast<Kind>(names.size());
    names.push_back(signature.name);
  }
  yaml.Fail(node, fmt::format("the transform '{}' is not supported", written),
            Lowercase(written) == "normalize"
                ? "Give the settings mean and std instead."
                : fmt::format("{}There are {}.", Suggestion(written, names),
                              Listed(names, names.size())));
}

std::vector<double> ReadValues(const YamlFile& yaml, const YAML::Node& node,
                               const Argument& argument) {
  using Form = Argument::Form;
  const std::string text = yaml.Joined(node, "a value for " + argument.name);
  const auto refuse = [&](const std::string& remedy) {
    yaml.Fail(node, fmt::format("{} cannot be '{}'", argument.name, text), remedy);
  };
  if (argument.form == Form::kWord) {
    const auto found = std::ranges::find(argument.words, Lowercase(text), Lowercase);
    if (found == argument.words.end()) {
      refuse(fmt::format("Give {}.", fmt::join(argument.words, " or ")));
    }
    return {static_cast<double>(found - argument.words.begin())};
  }
  std::vector<double> values;
  for (const std::string_view item : Split(text, argument.form == Form::kSize ? ",xX()" : ",()")) {
    values.push_back(ParseNumber<double>(item).value_or(NAN));
    if (values.back() >= argument.low && values.back() <= argument.high) continue;
    refuse(argument.low == argument.high
               ? fmt::format("Only {:g} is supported.", argument.low)
               : fmt::format("Give a number from {:g} to {:g}.", argument.low, argument.high));
  }
  if (argument.form == Form::kSize) {
    if (values.size() == 1) values.push_back(values[0]);
    if (values.size() != 2) refuse("Give [width, height].");
  } else if (values.size() != 1 && (argument.form != Form::kColour || values.size() != 3)) {
    refuse("Give one number, with a point for any decimals.");
  }
  return values;
}

std::string SizeName(Kind kind) {
  return kind == Kind::kRandomPaddingCrop ? "crop_size" : "target_size";
}

}  // namespace

double Transform::operator[](std::string_view name) const {
  return arguments.at(std::string(name)).at(0);
}

Size Transform::SizeOr(Size crop) const {
  const auto found = arguments.find(SizeName(kind));
  if (found == arguments.end() || found->second.empty()) return crop;
  return {static_cast<int>(found->second[0]), static_cast<int>(found->second[1])};
}

void Transform::SetSize(std::optional<Size> size) {
  const auto found = arguments.find(SizeName(kind));
  if (found == arguments.end()) return;
  found->second.clear();
  if (size) found->second = {1.0 * size->width, 1.0 * size->height};
}

std::optional<Size> FinalSize(const Pipeline& pipeline, Size crop) {
  std::optional<Size> size;
  for (const Transform& transform : pipeline) {
    const Kind kind = transform.kind;
    const bool loose =
        kind == Kind::kResize && (transform["keep_ratio"] > 0 || transform["size_divisor"] > 1);
    if (kind == Kind::kStandard || (transform.arguments.contains(SizeName(kind)) && !loose)) {
      size = transform.SizeOr(crop);
    } else if (kind < Kind::kRandomHorizontalFlip && kind != Kind::kRandomScaleAspect) {
      size.reset();
    }
  }
  return size;
}

Transform ReadTransform(const YamlFile& yaml, const YAML::Node& node) {
  const std::optional<YAML::Node> type = node.IsMap() ? YamlFile::Find(node, "type") : node;
  if (!type) {
    yaml.Fail(node, "a transform needs a 'type'",
              "Write it as in {type: RandomVerticalFlip, prob: 0.5}.");
  }
  Transform transform{ReadKind(yaml, *type)};
  const Signature& signature = SignatureOf(transform.kind);
  std::vector<std::string> keys = {"type"};
  for (const Argument& argument : signature.arguments) keys.push_back(argument.name);
  const auto given = yaml.Entries(node.IsMap() ? node : YAML::Node(), keys);
  for (const Argument& argument : signature.arguments) {
    const auto entry = given.find(argument.name);
    const std::vector<double>& values = transform.arguments[argument.name] =
        entry == given.end() ? argument.usual : ReadValues(yaml, entry->second, argument);
    if (values.empty() && argument.form != Argument::Form::kSize) {
      yaml.Fail(node, fmt::format("{} needs {}", signature.name, argument.name), "Add it.");
    }
  }
  for (const auto& [name, values] : transform.arguments) {
    if (!name.starts_with("min_")) continue;
    const auto most = transform.arguments.find("max_" + name.substr(4));
    if (most != transform.arguments.end() && values > most->second) {
      yaml.Fail(node, fmt::format("{} is above {}", name, most->first), "Swap them.");
    }
  }
  return transform;
}

Pipeline ReadPipeline(const YamlFile& yaml, const YAML::Node& node) {
  if (node.size() > kMostTransforms) {
    yaml.Fail(node, "there are too many transforms", fmt::format("Keep {}.", kMostTransforms));
  }
  if (!node.IsSequence()) return {ReadTransform(yaml, node)};
  Pipeline pipeline;
  for (const auto& item : node) pipeline.push_back(ReadTransform(yaml, item));
  return pipeline;
}

Pipeline ParsePipeline(std::string_view text) {
  text = Trim(text);
  if (Lowercase(text) == "none") return {};
  try {
    const bool listed = text.starts_with('[') || text.starts_with('-');
    const YamlFile yaml({}, listed ? std::string(text) : fmt::format("[{}]", text));
    return ReadPipeline(yaml, yaml.root());
  } catch (const Error& error) {
    throw OptionError(error.problem());
  }
}

std::string ToText(const Transform& transform) {
  const Signature& signature = SignatureOf(transform.kind);
  std::string text = "{type: " + signature.name;
  for (const Argument& argument : signature.arguments) {
    const std::vector<double>& values = transform.arguments.at(argument.name);
    if (values.empty()) continue;
    text += fmt::format(", {}: ", argument.name);
    if (argument.form == Argument::Form::kWord) {
      text += argument.words[static_cast<std::size_t>(values[0])];
    } else {
      text += values.size() == 1 ? fmt::to_string(values[0]) : fmt::format("{}", values);
    }
  }
  return text + "}";
}

std::string ToText(const Pipeline& pipeline) {
  std::vector<std::string> texts;
  for (const Transform& transform : pipeline) texts.push_back(ToText(transform));
  return texts.empty() ? "none" : fmt::format("[{}]", fmt::join(texts, ", "));
}

}  // namespace fcnseg
