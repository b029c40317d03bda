#include "schema/paddle_config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "schema/spelling.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFiles = 64;

bool Inherits(const YAML::Node& map) {
  const auto flag = YamlFile::Find(map, "_inherited_");
  return map.IsMap() && (!flag || YAML::Node(Lowercase(flag->Scalar())).as<bool>(true));
}

}  // namespace

PaddleValue::PaddleValue(std::string name, std::vector<Layer> layers, const Layer& around)
    : name_(std::move(name)),
      layers_(std::move(layers)),
      place_(layers_.empty() ? around : layers_[0]) {}

PaddleValue::PaddleValue(const std::vector<Layer>& files) : PaddleValue("", files, files[0]) {}

PaddleValue::PaddleValue(const fs::path& file)
    : PaddleValue([&] {
        std::vector<Layer> files;
        Load(file, files);
        return files;
      }()) {}

void PaddleValue::Load(const fs::path& file, std::vector<Layer>& files) {
  const auto yaml = std::make_shared<const YamlFile>(file);
  files.push_back({yaml, yaml->root()});
  const auto bases = YamlFile::Find(yaml->root(), "_base_");
  if (!bases || bases->IsNull() || !Inherits(yaml->root())) return;
  for (std::size_t i = 0; i < (bases->IsSequence() ? bases->size() : 1); ++i) {
    const YAML::Node base = bases->IsSequence() ? (*bases)[i] : *bases;
    std::string written = yaml->Text(base, "a file's name");
    std::ranges::replace(written, '\\', '/');
    const fs::path path = file.parent_path() / written;
    if (!fs::is_regular_file(path)) {
      yaml->Fail(base, fmt::format("there is no {}", path.string()),
                 "A _base_ is found from the folder of the file that names it.");
    }
    if (files.size() == kMostFiles) yaml->Fail(base, "the bases go in a circle", "Remove one.");
    Load(path, files);
  }
}

PaddleValue PaddleValue::operator[](const std::string& key) const {
  std::vector<Layer> found;
  for (const Layer& layer : layers_) {
    const auto value = YamlFile::Find(layer.node, key);
    if (!value) continue;
    if (value->IsNull() || (!found.empty() && !value->IsMap())) break;
    found.push_back({layer.file, *value});
    if (!Inherits(*value)) break;
  }
  return {name_.empty() ? key : name_ + "." + key, std::move(found), place_};
}

std::vector<PaddleValue> PaddleValue::Items() const {
  std::vector<PaddleValue> items;
  if (!given()) return items;
  if (!node().IsSequence()) Fail(name_ + " is not a list", "Start each of its items with '- '.");
  for (const auto& item : node()) items.push_back({name_, {{place_.file, item}}, place_});
  return items;
}

void PaddleValue::Allow(std::vector<std::string> keys) const {
  keys.emplace_back("_inherited_");
  for (const Layer& layer : layers_) std::ignore = layer.file->Entries(layer.node, keys);
}

void PaddleValue::Expect(const std::string& only) const {
  if (!given()) return;
  const std::string text = file().Joined(node(), "a value for " + name_);
  const auto number = ParseNumber<double>(only);
  if (number ? number == ParseNumber<double>(text) : Lowercase(text) == Lowercase(only)) return;
  Fail(fmt::format("{} '{}' is not supported", name_, text), fmt::format("Only {} is.", only));
}

std::string PaddleValue::Text() const {
  if (!given()) Fail(name_ + " is missing", "Add it, here or in a _base_.");
  return file().Text(node(), "one value for " + name_);
}

std::string PaddleValue::Choice(const std::vector<std::string>& words) const {
  const std::string text = Text();
  const auto found = std::ranges::find(words, Lowercase(text), Lowercase);
  if (found != words.end()) return *found;
  Fail(fmt::format("{} '{}' is not supported", name_, text),
       fmt::format("{}Choose {}.", Suggestion(text, words), fmt::join(words, " or ")));
}

double PaddleValue::Number(std::optional<double> usual) const {
  if (!given() && usual) return *usual;
  if (const auto number = ParseNumber<double>(Text())) return *number;
  Fail(fmt::format("{} cannot be '{}'", name_, Text()), "Give a number, as in 0.001 or 1e-3.");
}

bool PaddleValue::Flag(bool usual) const {
  if (given() && !YAML::convert<bool>::decode(YAML::Node(Lowercase(Text())), usual)) {
    Fail(fmt::format("{} cannot be '{}'", name_, Text()), "Give True or False.");
  }
  return usual;
}

void PaddleValue::Fail(std::string_view cause, std::string remedy) const {
  file().Fail(node(), cause, std::move(remedy));
}

bool IsPaddleConfig(const fs::path& file) {
  if (!fs::is_regular_file(file)) return false;
  const YamlFile yaml(file);
  const auto model = YamlFile::Find(yaml.root(), "model");
  return (model && model->IsMap()) ||
         std::ranges::any_of(std::array{"_base_", "train_dataset", "val_dataset"}, [&](auto key) {
           return YamlFile::Find(yaml.root(), key).has_value();
         });
}

}  // namespace fcnseg
