#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/inference_options.h"
#include "cli/output.h"
#include "fcnseg/predict.h"

namespace fcnseg::cli {
namespace {

Json ToJson(const PredictReport& report) {
  Json json = {{"written", Json::array()}, {"failed", Json::array()}};
  for (const auto& [image, mask] : report.written) {
    json["written"].push_back({{"image", image.string()}, {"mask", mask.string()}});
  }
  for (const Problem& problem : report.failed) {
    json["failed"].push_back({{"file", problem.file.string()}, {"message", problem.Message()}});
  }
  return json;
}

void DefineOutputs(Command& command, Outputs& outputs) {
  command.Custom("--values", "KIND",
                 "Masks hold class numbers (the default), the training data's values, or colours",
                 [&outputs](const std::string& kind) { outputs.values = ParseMaskValues(kind); });
  command.Flag("--overlay", outputs.overlay, "Also write <stem>.overlay.jpg");
  command.Flag("--cutout", outputs.cutout, "Also write <stem>.cutout.png, with a clear background");
  command.Flag("--confidence", outputs.confidence, "Also write <stem>.confidence.png");
  command.Flag("--probabilities", outputs.probabilities,
               "Also write <stem>.npy: float32, classes x height x width");
  command.Flag("--labelme", outputs.labelme, "Also write polygons to correct, as <stem>.json");
  command.Flag("--geojson", outputs.geojson, "Also write polygons for a map, as <stem>.geojson");
  command.Flag("--wgs84", outputs.wgs84,
               "Give GeoJSON in WGS 84 longitude and latitude (RFC 7946), not in the image's CRS");
  command.Flag("--measure", outputs.measure, "Also write areas.csv and objects.csv");
  command.Custom("--only", "LIST",
                 "The classes of cut-outs, objects and polygons. Default: all but the background",
                 [&outputs](const std::string& list) { outputs.only = ParseClassList(list); });
  command.Optional("--min-pixels", "N", outputs.min_pixels,
                   "Pass over smaller objects and polygons");
  command.Optional("--simplify", "PIXELS", outputs.simplify,
                   "How far a LabelMe polygon may stray. Default: 1");
}

}  // namespace

Action DefinePredict(Command& command) {
  const auto options = std::make_shared<PredictOptions>();
  command.Required("MODEL", "", options->model, kModelHelp);
  command.RequiredList("INPUT", options->inputs, "Images, or folders of them");
  command.Required("--out", "DIR", options->out,
                   "Gets <stem>.png for each image, or <stem>.tif if it is georeferenced or big");
  command.Flag("--recursive", options->recursive,
               "Enter subfolders even where a folder has images of its own");
  DefineOutputs(command, options->outputs);
  DefineInference(command, options->inference);
  command.Flag("--stitch", options->stitch, kStitchHelp);
  command.Flag("--overwrite", options->overwrite, "Replace earlier results, but never an input");

  return [options](const Context& context) {
    options->compute = context.compute;
    const PredictReport report = PredictFiles(*options, context.observer);
    for (const Problem& problem : report.failed) {
      context.observer.Note("error: " + problem.Message());
    }
    if (context.json) {
      PrintJson(ToJson(report));
    } else {
      PrintLine(fmt::format(
          "Wrote {} to {}{}", Counted(std::ssize(report.written), "mask"), options->out.string(),
          report.failed.empty() ? "" : fmt::format("; {} failed", report.failed.size())));
    }
    return report.failed.empty() ? kSuccess : kFailure;
  };
}

}  // namespace fcnseg::cli
