#include "fcnseg/evaluate.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/engine.h"
#include "base/fork_guard.h"
#include "base/text.h"
#include "data/groups/neighbor_graph.h"
#include "data/sample_format.h"
#include "evaluate/prediction_scoring.h"
#include "evaluate/scoring.h"
#include "evaluate/selection.h"
#include "interop/published.h"
#include "report/gallery.h"
#include "report/report.h"

namespace fcnseg {
namespace {

void PrepareReport(const std::filesystem::path& file, bool overwrite) {
  if (const std::string extension = Lowercase(file.extension().string());
      extension != ".html" && extension != ".htm") {
    throw OptionError({file, "is not the name of a web page", "End the report's name in .html."});
  }
  if (!overwrite && std::filesystem::exists(file)) {
    throw Error({file, "already exists", "Choose another name, or give --overwrite."});
  }
  if (file.has_parent_path()) CreateFolder(file.parent_path());
  const AtomicFile trial(file);  // Fails now, not after all the scoring, if it cannot be written.
}

}  // namespace

std::string ToJson(const Evaluation& evaluation) {
  using Json = nlohmann::ordered_json;
  const auto number = [](const std::optional<double>& score) {
    return score ? Json(*score) : Json();
  };
  Json json = {{"images", evaluation.images.size()},
               {"training_images", evaluation.training_images},
               {"near_duplicate_images", evaluation.near_duplicate_images},
               {"boundary_iou", number(evaluation.boundary_iou.mean)}};
  json.update(Json::parse(ToJson(evaluation.scores)));
  for (std::size_t c = 0; const auto& score : evaluation.boundary_iou.classes) {
    json["classes"][c++]["boundary_iou"] = number(score);
  }
  Json& per_image = json["per_image"] = Json::array();
  for (const ImageScores& image : evaluation.per_image) {
    Json iou = Json::array();
    for (const auto& score : image.iou) iou.push_back(number(score));
    per_image.push_back({{"file", image.file},
                         {"miou", number(image.miou)},
                         {"pixel_accuracy", number(image.pixel_accuracy)},
                         {"iou", std::move(iou)}});
  }
  json["protocol"] = evaluation.protocol;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Evaluation Evaluate(const EvaluateOptions& options, Observer& observer) {
  ForkGuardedObserver guarded(&observer);
  if (options.report) PrepareReport(*options.report, options.overwrite);
  Engine engine(OpenModel(options.model, guarded), options.compute, options.inference);
  SplitSource source(options.data, engine.pool, guarded);
  Selection selection = SelectForScoring(source, options.split, engine.model.training);
  std::vector<Example>& examples = selection.examples;
  const LabelTable labels = source.TableFor(engine.model.labels, examples);
  Findings findings;
  ApplyLabels(examples, labels, engine.pool, findings);
  if (engine.model.preprocessing.wide_samples) {
    CheckSampleScales(examples, GetSampleScale(engine.model.preprocessing), findings);
  }
  findings.ThrowErrors(options.data);

  Evaluation evaluation = BeginEvaluation(selection, engine.model.training, guarded);
  const Protocol protocol = options.inference.protocol;
  BoundaryIou boundaries(labels.size());
  ConfusionMatrix confusion =
      ScoreExamples(engine.predictor, examples, labels, guarded, &boundaries);
  confusion.SetGroups(FindResamplingGroups(examples, engine.pool));
  evaluation.per_image = NameImages(confusion.ScoreImages(), examples, options.data);
  evaluation.scores = UnderProtocol(confusion.Score(), protocol);
  evaluation.boundary_iou = boundaries.Score();
  evaluation.protocol +=
      fmt::format("; {}; {}", engine.predictor.Describe(), DescribeScoring(protocol));
  if (options.report) {
    const std::string gallery = Gallery(engine.predictor, examples, labels, confusion);
    WriteFile(
        *options.report,
        ToHtml({.title = fmt::format("Scores of {}", engine.model.architecture),
                .summary = fmt::format("{} on {}.", options.model.string(), options.data.string()),
                .scores_section = ScoresSection(evaluation.scores, evaluation.protocol, confusion,
                                                labels, gallery)}),
        options.overwrite ? IfExists::kReplace : IfExists::kFail);
  }
  return evaluation;
}

Evaluation EvaluatePredictions(const PredictionsOptions& options, Observer& observer) {
  ForkGuardedObserver guarded(&observer);
  ThreadPool pool(options.threads);
  return ScorePredictions(options, pool, guarded);
}

}  // namespace fcnseg
