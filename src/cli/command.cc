#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <sstream>

#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg::cli {
namespace {

template <typename T>
T Number(const std::string& text, const std::string& kind) {
  const auto number = ParseNumber<T>(text);
  if (!number) throw OptionError({.cause = "'" + text + "' is not " + kind});
  return *number;
}

}  // namespace

void Command::Add(const std::string& name, const std::string& kind, const std::string& help,
                  bool required, const std::function<void(const std::string&)>& parse) {
  const auto parse_as_option = [name, parse](const std::string& text) {
    try {
      parse(text);
    } catch (const OptionError& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  app_.add_option_function<std::string>(name, parse_as_option, help)
      ->type_name(kind)
      ->required(required);
}

void Command::RequiredList(const std::string& name, std::vector<std::filesystem::path>& values,
                           const std::string& help) {
  app_.add_option(name, values, help)->type_name("")->required();
}

void Command::Choice(const std::string& name, std::string& value,
                     const std::vector<std::string>& choices, const std::string& help) {
  app_.add_option(name, value, help)
      ->type_name("")
      ->transform(CLI::IsMember(choices, CLI::ignore_case));
}

void Command::Flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag(name, value, help);
}

void Command::Switch(const std::string& name, const std::string& help,
                     const std::function<void(bool)>& set) {
  app_.add_flag_function(name, [set](std::int64_t count) { set(count > 0); }, help);
}

void Command::Group(const std::string& title) { app_.option_defaults()->group(title); }

void Command::Footer(const std::string& text) { app_.footer(text); }

void Command::Parse(const std::string& text, std::string& value) { value = text; }

void Command::Parse(const std::string& text, std::filesystem::path& value) {
  if (text.empty()) throw OptionError({.cause = "the path is empty"});
  value = text;
}

void Command::Parse(const std::string& text, Size& value) { value = ParseSize(text); }

void Command::Parse(const std::string& text, int& value) {
  value = Number<int>(text, "a whole number");
}

void Command::Parse(const std::string& text, std::int64_t& value) {
  value = Number<std::int64_t>(text, "a whole number");
}

void Command::Parse(const std::string& text, std::uint64_t& value) {
  value = Number<std::uint64_t>(text, "a whole number from 0 up");
}

void Command::Parse(const std::string& text, double& value) {
  value = Number<double>(text, "a number");
}

void Command::Parse(const std::string& text, std::vector<double>& values) {
  values.clear();
  std::istringstream list(text);
  for (std::string item; std::getline(list, item, ',');) Parse(item, values.emplace_back());
}

}  // namespace fcnseg::cli
