#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fcnseg {

// A YAML file that a user wrote. Every fault is thrown as an Error with the file and the line.
class YamlFile {
 public:
  explicit YamlFile(const std::filesystem::path& file);
  // For text that is no file's. Errors call it `name`.
  YamlFile(std::filesystem::path name, std::string text);

  [[nodiscard]] const std::filesystem::path& path() const { return file_; }
  [[nodiscard]] const YAML::Node& root() const { return root_; }

  // The entries of a map that have a value. Keys match `known` whatever their letter case, with
  // "-" for "_"; a repeated key is an error, and so is an unknown one, which gets the nearest.
  [[nodiscard]] std::map<std::string, YAML::Node> Entries(
      const YAML::Node& map, const std::vector<std::string>& known) const;

  // The value of one key, matched likewise, if `map` is a map that has it.
  [[nodiscard]] static std::optional<YAML::Node> Find(const YAML::Node& map, std::string_view key);

  // A single value, where `what` says what it should be.
  [[nodiscard]] std::string Text(const YAML::Node& node, std::string_view what) const;
  // One value, or a list of them with commas between.
  [[nodiscard]] std::string Joined(const YAML::Node& node, std::string_view what) const;

  [[noreturn]] void Fail(const YAML::Node& at, std::string_view cause, std::string remedy) const;

 private:
  std::filesystem::path file_;
  YAML::Node root_;
};

}  // namespace fcnseg
