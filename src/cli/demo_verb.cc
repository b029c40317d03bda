#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/atomic_file.h"
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/output.h"
#include "fcnseg/dataset.h"
#include "fcnseg/evaluate.h"
#include "fcnseg/predict.h"

namespace fcnseg::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kGeneratedPairs = 100;
constexpr int kGeneratedSteps = 160;
constexpr double kSecondsOnUsersData = 60;
constexpr std::size_t kMostPredictions = 20;

struct DemoOptions {
  std::optional<fs::path> data;
  fs::path out;
};

int RunDemo(const DemoOptions& options, const Context& context) {
  if (IsOneOfSeveralRanks()) {
    throw OptionError(
        {.cause = "demo is for one process", .remedy = "Run it without mpirun or srun."});
  }
  RequireUnusedFolder(options.out);
  const fs::path data = options.data.value_or(options.out / "data");
  const fs::path run = options.out / "run";
  const fs::path predictions = options.out / "predictions";
  TrainSettings settings{.weights = "none", .precision = context.given_precision};
  if (options.data) {
    settings.seconds = kSecondsOnUsersData;
  } else {
    GenerateDataset(data, kGeneratedPairs, 0);
    settings.iters = kGeneratedSteps;
  }

  const Compute& compute = context.compute;
  const TrainResult trained = context.train({.data = data,
                                             .out = run,
                                             .settings = settings,
                                             .threads = compute.threads,
                                             .device = context.given_device},
                                            context.observer);
  const Evaluation evaluation =
      Evaluate({.model = run, .data = data, .compute = compute}, context.observer);
  std::vector<fs::path> images = evaluation.images;
  images.resize(std::min(images.size(), kMostPredictions));
  const PredictReport report = PredictFiles({.model = run,
                                             .inputs = images,
                                             .out = predictions,
                                             .outputs = {.overlay = true},
                                             .compute = compute},
                                            context.observer);
  if (!report.failed.empty()) throw Error(report.failed[0]);

  if (context.json) {
    Json json = {{"model", trained.model.string()}, {"predictions", predictions.string()}};
    json.update(EvaluationToJson(evaluation));
    PrintJson(json);
    return kSuccess;
  }
  PrintEvaluation(evaluation);
  PrintLine(fmt::format(
      "\nData:                {}\nModel:               {}\nMasks and overlays:  {}\n\n"
      "That was a short run from random weights. For a good model, start from pretrained ones:\n"
      "  fcnseg train YOUR_FOLDER --out runs/first",
      data.string(), trained.model.string(), predictions.string()));
  return kSuccess;
}

}  // namespace

Action DefineDemo(Command& command) {
  const auto options = std::make_shared<DemoOptions>();
  command.Optional("DATA", "", options->data, "Images and masks. Default: generated shapes");
  command.Required("--out", "DIR", options->out, "A new folder for everything that it makes");
  return [options](const Context& context) { return RunDemo(*options, context); };
}

}  // namespace fcnseg::cli
