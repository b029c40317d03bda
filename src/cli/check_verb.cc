#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/problems.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "fcnseg/dataset.h"

namespace fcnseg::cli {
namespace {

Json ToJson(const DatasetReport& report) {
  Json json = {{"layout", report.layout},
               {"splits", report.splits},
               {"image_format", report.image_format},
               {"sizes", Json::array()},
               {"classes", Json::array()},
               {"ignored_pixels", report.ignored_pixels},
               {"problems", Json::array()}};
  for (const auto& [size, images] : report.sizes) {
    json["sizes"].push_back({{"width", size.width}, {"height", size.height}, {"images", images}});
  }
  for (const auto& [name, values, pixels, images] : report.classes) {
    json["classes"].push_back(
        {{"name", name}, {"mask_values", values}, {"pixels", pixels}, {"images", images}});
  }
  const auto add = [&](const char* severity, const Problem& problem) {
    json["problems"].push_back(
        {{"file", problem.file.string()}, {"severity", severity}, {"message", problem.Message()}});
  };
  for (const Problem& problem : report.errors) add("error", problem);
  for (const Problem& problem : report.warnings) add("warning", problem);
  return json;
}

std::string SizesText(const std::vector<SizeSummary>& sizes) {
  std::vector<std::string> texts;
  texts.reserve(sizes.size());
  for (const auto& [size, images] : sizes) {
    texts.push_back(fmt::format("{} ({})", ToString(size), images));
  }
  if (sizes.size() <= 3) return Listed(texts);
  const auto [least, most] = std::ranges::minmax(sizes, {}, [](auto& s) { return s.size.area(); });
  return fmt::format("{}, from {} to {}", Listed(texts, 3), ToString(least.size),
                     ToString(most.size));
}

void PrintProblems(const char* severity, const std::vector<Problem>& problems) {
  bool apart = true;
  for (const Problem& problem : problems) {
    PrintLine(fmt::format("{}{}: {}", apart ? "\n" : "", severity, problem.Message()));
    apart = !problem.remedy.empty();
  }
}

void Print(const DatasetReport& report) {
  constexpr std::size_t kMostAlike = 10;
  PrintLine("Layout: " + report.layout);
  for (const auto& [name, pairs] : report.splits) {
    PrintLine(fmt::format("Split {}: {}", name, Counted(pairs, "pair")));
  }
  if (!report.sizes.empty()) {
    PrintLine(fmt::format("Images: {}; {}", report.image_format, SizesText(report.sizes)));
  }
  PrintLine("");
  std::vector<std::vector<std::string>> rows = {
      {"class", "number", "mask values", "pixels", "images"}};
  for (const auto& [name, values, pixels, images] : report.classes) {
    rows.push_back({name, std::to_string(rows.size() - 1), values, std::to_string(pixels),
                    std::to_string(images)});
  }
  rows.push_back({"(ignored)", "", "", std::to_string(report.ignored_pixels)});
  PrintTable(rows);
  PrintProblems("error", Abridged(report.errors, report.errors.size()));
  const std::vector<Problem> warnings = Abridged(report.warnings, kMostAlike);
  PrintProblems("warning", warnings);
  if (warnings.size() < report.warnings.size()) PrintLine("\n--json lists every warning.");
}

}  // namespace

Action DefineCheck(Command& command) {
  const auto options = std::make_shared<CheckOptions>();
  command.Required("DATA", "", options->data, kDataHelp);
  command.Custom("--only", "LIST", "Count as train --only would, as in person,dog",
                 [options](const std::string& text) { options->only = ParseClassList(text); });
  command.Optional("--preview", "FILE", options->preview,
                   "Draw a contact sheet of overlays, as .png or .jpg");
  command.Flag("--overwrite", options->overwrite, "Replace an earlier preview");

  return [options](const Context& context) {
    options->threads = context.compute.threads;
    const DatasetReport report = CheckDataset(*options, context.observer);
    if (context.json) {
      PrintJson(ToJson(report));
    } else {
      Print(report);
    }
    return report.errors.empty() ? kSuccess : kFailure;
  };
}

}  // namespace fcnseg::cli
