#include "torch/train/journal.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "report/report.h"
#include "report/tensorboard.h"
#include "schema/settings_file.h"

namespace fcnseg {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kReportName = "report.html";

Curve CurveOf(const std::string& metrics, const char* key, const char* title) {
  Curve curve{title};
  for (const std::string_view text : Split(metrics, "\n")) {
    const Json line = Json::parse(text);
    if (line.at(key).is_number()) {
      curve.points.push_back({line.at("iteration").get<double>(), line.at(key).get<double>()});
    }
  }
  return curve;
}

std::map<std::string, double> ScalarsOf(const Json& line) {
  std::map<std::string, double> scalars;
  const auto add = [&](const std::string& tag, const Json& value) {
    if (value.is_number()) scalars[tag] = value.get<double>();
  };
  for (const std::string key : {"loss", "lr"}) add("train/" + key, line.at(key));
  for (const std::string key : {"miou", "pixel_accuracy", "mean_accuracy", "dice"}) {
    add("val/" + key, line.at(key));
  }
  for (const Json& entry : line.at("classes")) {
    add("val_iou/" + entry.at("name").get<std::string>(), entry.at("iou"));
  }
  return scalars;
}

}  // namespace

void Journal(const Milestone& milestone, std::string scores_section, SavedRun& run,
             const RunFolder& folder) {
  Json line = {{"iteration", milestone.iteration},
               {"epoch", milestone.epoch},
               {"seconds", milestone.seconds},
               {"lr", milestone.lr},
               {"loss", milestone.loss}};
  line.update(Json::parse(ToJson(milestone.scores)));
  std::string& metrics = run.position.metrics;
  metrics += line.dump() + '\n';
  folder.Write("metrics.jsonl", metrics);
  // A file for each step is written whole, and a resumed run that repeats the step replaces it.
  folder.Write(fmt::format("tensorboard/events.out.tfevents.{:010}", milestone.iteration),
               EventFile(milestone.iteration, ScalarsOf(line)));

  if (scores_section.empty()) scores_section = ScoresSectionOf(folder.Read(kReportName));
  folder.Write(
      kReportName,
      ToHtml({.title = fmt::format("Training {}", run.model.architecture),
              .summary = fmt::format(
                  "On {}: {:.0f}% done, after {} ({:.1f} epochs) and {:.0f} seconds.",
                  run.request.data.string(), std::floor(100 * run.position.progress),
                  Counted(milestone.iteration, "step"), milestone.epoch, milestone.seconds),
              .curves = {CurveOf(metrics, "loss", "Training loss"),
                         CurveOf(metrics, "miou", "Validation mean IoU"),
                         CurveOf(metrics, "lr", "Learning rate")},
              .scores_section = std::move(scores_section),
              .settings = ToYaml(run.request.settings)}));
}

}  // namespace fcnseg
