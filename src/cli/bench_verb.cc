#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "fcnseg/bench.h"

namespace fcnseg::cli {

namespace {

Json ToJson(const std::vector<LayerTime>& layers) {
  Json list = Json::array();
  for (const LayerTime& layer : layers) {
    list.push_back({{"name", layer.name},
                    {"kernel", layer.kernel},
                    {"shape", {layer.channels, layer.size.height, layer.size.width}},
                    {"gflop", layer.gflop},
                    {"kernel_gflop", layer.kernel_gflop},
                    {"median_ms", layer.median_ms}});
  }
  return list;
}

void PrintProfile(const BenchResult& result) {
  std::vector<std::vector<std::string>> rows = {
      {"layer", "kernel", "channels", "size", "ms", "GFLOP/s", "of peak"}};
  double rest = result.median_ms;
  for (const LayerTime& layer : result.layers) {
    rest -= layer.median_ms;
    rows.push_back(
        {layer.name, layer.kernel, std::to_string(layer.channels), ToString(layer.size),
         fmt::format("{:.2f}", layer.median_ms),
         layer.gflop > 0 ? fmt::format("{:.0f}", 1e3 * layer.gflop / layer.median_ms) : "",
         layer.kernel_gflop > 0 ? fmt::format("{:.0f}%", 1e5 * layer.kernel_gflop /
                                                             layer.median_ms / result.peak_gflops)
                                : ""});
  }
  rows.push_back({"(input and labels)", "", "", "", fmt::format("{:.2f}", rest)});
  PrintTable(rows);
  PrintLine(fmt::format(
      "GFLOP/s counts a direct convolution's work. The last column counts the kernel's own "
      "products,\nagainst a measured peak of {:.0f} GFLOP/s in float multiply-adds.",
      result.peak_gflops));
}

}  // namespace

Action DefineBench(Command& command) {
  const auto profile = std::make_shared<bool>();
  const auto options = std::make_shared<BenchOptions>();
  command.Required("MODEL", "", options->choice.model,
                   "A run folder, a model file, or a model's name, which gets random weights");
  command.Required("--size", "WxH", options->size, "The size of the image and of the network");
  command.Optional("--classes", "N", options->choice.classes, "With a name. Default: 21");
  command.Optional("--output-stride", "N", options->choice.output_stride,
                   "With a name: 8, 16 or 32");
  command.Optional("--runs", "N", options->runs, "Default: two seconds' worth, and at least 3");
  command.Flag("--profile", *profile, "Also give each layer's time");

  return [options, profile](const Context& context) {
    options->compute = context.compute;
    const BenchResult result = Bench(*options, context.observer);
    const char* precision = context.compute.precision == Precision::kFast ? "fast" : "f32";
    if (context.json) {
      Json json = {{"model", result.model},         {"size", ToString(options->size)},
                   {"classes", result.classes},     {"precision", precision},
                   {"threads", result.threads},     {"runs", result.runs},
                   {"median_ms", result.median_ms}, {"min_ms", result.min_ms},
                   {"first_ms", result.first_ms},   {"peak_memory_mb", result.peak_memory_mb}};
      if (*profile)
        json.update({{"peak_gflops", result.peak_gflops}, {"layers", ToJson(result.layers)}});
      PrintJson(json);
    } else {
      if (*profile) PrintProfile(result);
      PrintLine(fmt::format(
          "{} at {}, {}, {}, {}\nmedian {:.2f} ms over {} (fastest {:.2f} ms; first, with "
          "packing, {:.0f} ms); peak memory {:.0f} MB",
          result.model, ToString(options->size), Counted(result.classes, "class"), precision,
          Counted(result.threads, "thread"), result.median_ms, Counted(result.runs, "run"),
          result.min_ms, result.first_ms, result.peak_memory_mb));
    }
    return kSuccess;
  };
}

}  // namespace fcnseg::cli
