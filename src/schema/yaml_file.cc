#include "schema/yaml_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/mapped_file.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "schema/spelling.h"

namespace fcnseg {
namespace {

std::string AsKey(std::string_view written) {
  std::string key = Lowercase(Trim(written));
  std::ranges::replace(key, '-', '_');
  return key;
}

}  // namespace

YamlFile::YamlFile(const std::filesystem::path& file) : YamlFile(file, ReadText(file)) {}

YamlFile::YamlFile(std::filesystem::path name, std::string text) : file_(std::move(name)) {
  try {
    // YAML allows lines to end in a bare carriage return, but the parser does not.
    if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
    root_ = YAML::Load(text);
  } catch (const YAML::Exception& error) {
    throw Error({file_,
                 fmt::format("line {} is not valid YAML ({})", error.mark.line + 1, error.msg),
                 "Indent with spaces, close every bracket, and quote text that holds ':' or '#'."});
  }
}

std::map<std::string, YAML::Node> YamlFile::Entries(const YAML::Node& map,
                                                    const std::vector<std::string>& known) const {
  const std::string remedy = fmt::format("The keys are {}.", Listed(known, known.size()));
  if (!map.IsMap() && !map.IsNull()) Fail(map, "expected lines of 'key: value'", remedy);
  std::map<std::string, YAML::Node> entries;
  std::set<std::string> seen;
  for (const auto& entry : map) {
    const std::string written = Text(entry.first, "a key");
    const std::string key = AsKey(written);
    if (!std::ranges::contains(known, key)) {
      Fail(entry.first, fmt::format("unknown key '{}'", written), Suggestion(key, known) + remedy);
    }
    if (!seen.insert(key).second) {
      Fail(entry.first, fmt::format("'{}' is given twice", written), "Keep one of them.");
    }
    if (!entry.second.IsNull()) entries.emplace(key, entry.second);
  }
  return entries;
}

std::optional<YAML::Node> YamlFile::Find(const YAML::Node& map, std::string_view key) {
  if (!map.IsMap()) return std::nullopt;
  for (const auto& entry : map) {
    if (AsKey(entry.first.Scalar()) == key) return entry.second;
  }
  return std::nullopt;
}

std::string YamlFile::Joined(const YAML::Node& node, std::string_view what) const {
  if (!node.IsSequence() || node.size() == 0) return Text(node, what);
  std::string text;
  for (const auto& item : node) text += (text.empty() ? "" : ",") + Text(item, what);
  return text;
}

std::string YamlFile::Text(const YAML::Node& node, std::string_view what) const {
  if (!node.IsScalar() || Trim(node.Scalar()).empty()) {
    Fail(node, fmt::format("expected {}", what),
         "Give one value, in quotes if it is 'null' or starts with '#'.");
  }
  return std::string(Trim(node.Scalar()));
}

void YamlFile::Fail(const YAML::Node& at, std::string_view cause, std::string remedy) const {
  throw Error({file_, fmt::format("line {}: {}", std::max(at.Mark().line, 0) + 1, cause),
               std::move(remedy)});
}

}  // namespace fcnseg
