#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/inference_options.h"
#include "cli/output.h"
#include "fcnseg/error.h"
#include "fcnseg/evaluate.h"

namespace fcnseg::cli {
namespace {

struct Arguments {
  EvaluateOptions options;
  std::filesystem::path predictions;
  std::string values;
};

Evaluation Run(Arguments arguments, const Context& context) {
  constexpr const char* kUsage = "Give 'eval MODEL DATA', or 'eval --predictions DIR DATA'.";
  EvaluateOptions& options = arguments.options;
  if (options.model.empty() || options.data.empty() == arguments.predictions.empty()) {
    throw OptionError(
        {.cause = "eval needs DATA, and either a MODEL or --predictions", .remedy = kUsage});
  }
  if (arguments.predictions.empty()) {
    if (!arguments.values.empty()) {
      throw OptionError({.cause = "--values is only for --predictions", .remedy = kUsage});
    }
    options.compute = context.compute;
    return Evaluate(options, context.observer);
  }
  if (options.inference != Inference{} || options.report) {
    throw OptionError(
        {.cause = "--size, --flip, --scales, --report and the like are only for a model",
         .remedy = kUsage});
  }
  // The only positional argument is then the data.
  PredictionsOptions scoring{.predictions = arguments.predictions,
                             .data = options.model,
                             .split = options.split,
                             .threads = context.compute.threads};
  if (!arguments.values.empty()) {
    scoring.values =
        arguments.values == "data" ? PredictedValues::kData : PredictedValues::kNumbers;
  }
  return EvaluatePredictions(scoring, context.observer);
}

}  // namespace

Action DefineEval(Command& command) {
  const auto arguments = std::make_shared<Arguments>();
  EvaluateOptions& options = arguments->options;
  command.Optional("MODEL", "", options.model,
                   std::string(kModelHelp) + ". Left out with --predictions");
  command.Optional("DATA", "", options.data, kDataHelp);
  command.Optional("--split", "NAME", options.split,
                   "train, val, test or all. Default: val, or else what training held out");
  DefineInference(command, options.inference);
  command.Optional("--report", "FILE", options.report,
                   "Also write a web page: confusions, and the worst and best images");
  command.Flag("--overwrite", options.overwrite, "Replace an earlier report");
  command.Optional("--predictions", "DIR", arguments->predictions,
                   "Score any tool's masks, in place of a model");
  command.Choice("--values", arguments->values, {"numbers", "data"},
                 "Whether those hold class numbers or the data's own values. Default: inferred");

  return [arguments](const Context& context) {
    const Evaluation evaluation = Run(*arguments, context);
    if (context.json) {
      PrintJson(EvaluationToJson(evaluation));
    } else {
      PrintEvaluation(evaluation);
    }
    return kSuccess;
  };
}

}  // namespace fcnseg::cli
