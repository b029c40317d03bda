#include "cli/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <system_error>

#include "fcnseg/error.h"

namespace fcnseg::cli {
namespace {

void WriteLine(const std::string& text) {
  if (std::puts(text.c_str()) != EOF && std::fflush(stdout) == 0) return;
  throw Error({.cause = "standard output cannot be written (" +
                        std::generic_category().message(errno) + ")",
               .remedy = "Check the free space where it is redirected to."});
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(
      printable, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
  return printable;
}

void PrintLine(std::string_view text) { WriteLine(Printable(text)); }

void PrintJson(const Json& json) {
  WriteLine(json.dump(2, ' ', false, Json::error_handler_t::replace));
}

void PrintJsonError(std::string_view message) { PrintJson({{"error", message}}); }

void PrintTable(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line = fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) line += fmt::format("  {:>{}}", row[i], widths[i]);
    PrintLine(line);
  }
}

std::string ScoreText(const std::optional<double>& score) {
  return score ? fmt::format("{:.4f}", *score) : "-";
}

void PrintEvaluation(const Evaluation& evaluation) {
  const Scores& scores = evaluation.scores;
  std::vector<std::vector<std::string>> rows = {
      {"class", "IoU", "precision", "recall", "Dice", "boundary IoU", "pixels"}};
  for (std::size_t c = 0; const ClassScores& entry : scores.classes) {
    rows.push_back({entry.name, ScoreText(entry.iou), ScoreText(entry.precision),
                    ScoreText(entry.recall), ScoreText(entry.dice),
                    ScoreText(evaluation.boundary_iou.classes[c++]), std::to_string(entry.pixels)});
  }
  PrintTable(rows);
  PrintLine("");
  PrintTable({{"mean IoU", ScoreText(scores.miou)},
              {"pixel accuracy", ScoreText(scores.pixel_accuracy)},
              {"mean accuracy", ScoreText(scores.mean_accuracy)},
              {"frequency-weighted IoU", ScoreText(scores.fw_iou)},
              {"kappa", ScoreText(scores.kappa)},
              {"Dice", ScoreText(scores.dice)},
              {"boundary IoU", ScoreText(evaluation.boundary_iou.mean)}});
  if (const auto& interval = scores.miou_interval) {
    PrintLine(fmt::format("\nThe 95% bootstrap interval of the mean IoU is {} to {}.",
                          ScoreText(interval->low), ScoreText(interval->high)));
  }
  PrintLine(fmt::format("\nProtocol: {}.", evaluation.protocol));
}

Json EvaluationToJson(const Evaluation& evaluation) { return Json::parse(ToJson(evaluation)); }

}  // namespace fcnseg::cli
