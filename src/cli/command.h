#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/cli.h"
#include "fcnseg/compute.h"

// NOLINTNEXTLINE(readability-identifier-naming): CLI11's name.
namespace CLI {
class App;
}

namespace fcnseg::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;

// What every verb gets when it runs.
struct Context {
  Observer& observer;
  Compute compute;
  bool json = false;
  // For verbs that train, which choose what the user did not.
  TrainFunction train = nullptr;
  std::optional<Device> given_device;
  std::optional<Precision> given_precision;
};

// Declares one verb's arguments. It wraps CLI11, which takes long to compile, so that the verbs
// need not include it. A name without dashes is positional.
class Command {
 public:
  explicit Command(CLI::App& app) : app_(app) {}

  template <typename T>
  void Required(const std::string& name, const std::string& kind, T& value,
                const std::string& help) {
    Add(name, kind, help, true, [&value](const std::string& text) { Parse(text, value); });
  }
  template <typename T>
  void Optional(const std::string& name, const std::string& kind, T& value,
                const std::string& help) {
    Add(name, kind, help, false, [&value](const std::string& text) { Parse(text, value); });
  }
  void Custom(const std::string& name, const std::string& kind, const std::string& help,
              const std::function<void(const std::string&)>& parse) {
    Add(name, kind, help, false, parse);
  }
  void RequiredList(const std::string& name, std::vector<std::filesystem::path>& values,
                    const std::string& help);
  void Choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  void Flag(const std::string& name, bool& value, const std::string& help);
  // A flag that "=false" turns off.
  void Switch(const std::string& name, const std::string& help,
              const std::function<void(bool)>& set);
  // Heads the options that follow, in the help.
  void Group(const std::string& title);
  void Footer(const std::string& text);

  // Each throws OptionError.
  static void Parse(const std::string& text, std::string& value);
  static void Parse(const std::string& text, std::filesystem::path& value);
  static void Parse(const std::string& text, Size& value);
  static void Parse(const std::string& text, int& value);
  static void Parse(const std::string& text, std::int64_t& value);
  static void Parse(const std::string& text, std::uint64_t& value);
  static void Parse(const std::string& text, double& value);
  static void Parse(const std::string& text, std::vector<double>& values);
  template <typename T>
  static void Parse(const std::string& text, std::optional<T>& value) {
    Parse(text, value.emplace());
  }

 private:
  void Add(const std::string& name, const std::string& kind, const std::string& help, bool required,
           const std::function<void(const std::string&)>& parse);

  CLI::App& app_;
};

// Declares a verb's arguments, and returns what runs it and gives the exit status.
using Action = std::function<int(const Context&)>;
Action DefineTrain(Command& command);
Action DefineEval(Command& command);
Action DefinePredict(Command& command);
Action DefineCheck(Command& command);
Action DefineImport(Command& command);
Action DefineExport(Command& command);
Action DefineInfo(Command& command);
Action DefineBench(Command& command);
Action DefineDemo(Command& command);

inline constexpr const char* kModelHelp =
    "A run folder, a model file, or a published model such as fcn-resnet50-coco";
inline constexpr const char* kStitchHelp =
    "Shift and stitch instead of upsampling: stride x stride runs for each image";
inline constexpr const char* kDataHelp =
    "A folder of images and masks, or a YAML file that describes one";

}  // namespace fcnseg::cli
