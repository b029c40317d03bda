#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "fcnseg/catalog.h"
#include "fcnseg/info.h"

namespace fcnseg::cli {
namespace {

struct InfoOptions {
  ModelChoice choice;
  Size size{512, 512};
};

Json ToJson(const std::vector<CatalogEntry>& entries, const char* summary_key = "summary") {
  Json list = Json::array();
  for (const auto& [name, summary] : entries)
    list.push_back({{"name", name}, {summary_key, summary}});
  return list;
}

void PrintSection(std::string_view title, const std::vector<CatalogEntry>& entries) {
  std::size_t width = 0;
  for (const CatalogEntry& entry : entries) width = std::max(width, entry.name.size());
  PrintLine(fmt::format("\n{}", title));
  for (const auto& [name, summary] : entries) {
    PrintLine(fmt::format("  {:<{}}  {}", name, width, summary));
  }
}

void PrintCatalog(const Catalog& catalog, bool json) {
  if (json) {
    return PrintJson({{"models", catalog.models},
                      {"heads", ToJson(catalog.heads)},
                      {"backbones", ToJson(catalog.backbones, "pretrained")},
                      {"options", ToJson(catalog.options)},
                      {"published", ToJson(catalog.published)}});
  }
  PrintLine(
      "A model is <head>-<backbone>, then any options: unet-resnet18, fcn8s-vgg16+at-once.\n"
      "The papers' own are fcn32s-vgg16, fcn16s-vgg16, fcn8s-vgg16, fcn32s-alexnet, "
      "fcn32s-googlenet,\nfusion-vgg19, deconv-resnet34, fcn-resnet50, deeplabv3-resnet50, "
      "fastfcn-resnet50v1s\nand fastfcn-resnet50vd. `fcnseg info NAME` lists a model's layers.");
  PrintSection("Heads", catalog.heads);
  PrintSection("Backbones, and their pretrained weights", catalog.backbones);
  PrintSection("Options", catalog.options);
  PrintSection("Published models, ready to predict", catalog.published);
}

Json ToJson(const ModelInfo& info) {
  Json layers = Json::array();
  for (const LayerInfo& layer : info.layers) {
    layers.push_back(
        {{"name", layer.name},
         {"op", layer.op},
         {"details", layer.details},
         {"shape", {layer.channels, layer.size.height, layer.size.width}},
         {"parameters", layer.parameters},
         {"flops", layer.flops},
         {"stride", layer.stride},
         {"receptive_field", layer.receptive_field ? Json(*layer.receptive_field) : Json()},
         {"training_only", layer.training_only}});
  }
  Json json = {{"model", info.model},     {"size", ToString(info.size)},
               {"classes", info.classes}, {"parameters", info.parameters},
               {"flops", info.flops},     {"warnings", info.warnings}};
  if (info.pretrained.empty()) {
    json.update({{"class_names", info.class_names},
                 {"resolution", info.resolution},
                 {"normalisation", info.normalisation}});
  } else {
    json["pretrained"] = info.pretrained;
  }
  json["layers"] = layers;
  return json;
}

std::string Grouped(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

void PrintModel(const ModelInfo& info) {
  std::vector<std::vector<std::string>> rows = {
      {"layer", "op", "channels", "size", "parameters", "MFLOP", "stride", "field"}};
  bool any_training_only = false;
  for (const LayerInfo& layer : info.layers) {
    any_training_only = any_training_only || layer.training_only;
    rows.push_back(
        {(layer.training_only ? "* " : "") + layer.name,
         std::string(Trim(layer.op + " " + layer.details)), std::to_string(layer.channels),
         ToString(layer.size), layer.parameters > 0 ? Grouped(layer.parameters) : "",
         layer.flops > 0 ? fmt::format("{:.1f}", static_cast<double>(layer.flops) / 1e6) : "",
         fmt::format("{:g}", layer.stride),
         layer.receptive_field ? fmt::format("{:g}", *layer.receptive_field) : "all"});
  }
  PrintTable(rows);
  if (any_training_only) PrintLine("* Only in training.");
  PrintLine(fmt::format("\n{} at {}, {}: {} parameters, {:.1f} GFLOP to predict", info.model,
                        ToString(info.size), Counted(info.classes, "class"),
                        Grouped(info.parameters), static_cast<double>(info.flops) / 1e9));
  PrintLine(info.pretrained.empty()
                ? fmt::format("Classes: {}\nImages: at {}, as {}", Listed(info.class_names, 30),
                              info.resolution, info.normalisation)
                : "Pretrained backbone: " + info.pretrained);
}

}  // namespace

Action DefineInfo(Command& command) {
  const auto options = std::make_shared<InfoOptions>();
  command.Optional("MODEL", "", options->choice.model,
                   "A run folder, a model file or a name. Without one, lists the names");
  command.Optional("--size", "WxH", options->size, "The network's input. Default: 512x512");
  command.Optional("--classes", "N", options->choice.classes, "With a name. Default: 21");
  command.Optional("--output-stride", "N", options->choice.output_stride,
                   "With a name: 8, 16 or 32");

  return [options](const Context& context) {
    if (options->choice.model.empty()) {
      PrintCatalog(ListModels(), context.json);
      return kSuccess;
    }
    const ModelInfo info = DescribeModel(options->choice, options->size, context.observer);
    if (context.json) {
      PrintJson(ToJson(info));
    } else {
      PrintModel(info);
    }
    std::fflush(stdout);
    for (const std::string& warning : info.warnings) context.observer.Warn(warning);
    return kSuccess;
  };
}

}  // namespace fcnseg::cli
