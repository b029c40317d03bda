#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "schema/yaml_file.h"

namespace fcnseg {

// A value in a config file of PaddleSeg's, as it stands once the files that `_base_` names are
// merged in. Every fault is thrown as an Error with the file and line that hold it.
class PaddleValue {
 public:
  // The whole config.
  explicit PaddleValue(const std::filesystem::path& file);
  PaddleValue(const PaddleValue&) = default;
  // Assigning a YAML::Node would change the document.
  PaddleValue& operator=(const PaddleValue&) = delete;

  [[nodiscard]] bool given() const { return !layers_.empty(); }
  // Where it is written or, if it is not given, the map that lacks it.
  [[nodiscard]] const YamlFile& file() const { return *place_.file; }
  [[nodiscard]] const YAML::Node& node() const { return place_.node; }

  [[nodiscard]] PaddleValue operator[](const std::string& key) const;
  [[nodiscard]] std::vector<PaddleValue> Items() const;

  // Refuses any other key of this map.
  void Allow(std::vector<std::string> keys) const;
  // Refuses another value than this one, whatever its letter case.
  void Expect(const std::string& only) const;

  [[nodiscard]] std::string Text() const;
  // The one of `words` that it is.
  [[nodiscard]] std::string Choice(const std::vector<std::string>& words) const;
  [[nodiscard]] double Number(std::optional<double> usual = {}) const;
  [[nodiscard]] bool Flag(bool usual) const;

  [[noreturn]] void Fail(std::string_view cause, std::string remedy) const;

 private:
  struct Layer {
    std::shared_ptr<const YamlFile> file;
    YAML::Node node;
  };
  PaddleValue(std::string name, std::vector<Layer> layers, const Layer& around);
  explicit PaddleValue(const std::vector<Layer>& files);
  static void Load(const std::filesystem::path& file, std::vector<Layer>& files);

  std::string name_;
  std::vector<Layer> layers_;  // Those that come first win.
  Layer place_;
};

// Whether it is a file with keys that only PaddleSeg has. Throws Error if it is not valid YAML.
[[nodiscard]] bool IsPaddleConfig(const std::filesystem::path& file);

}  // namespace fcnseg
