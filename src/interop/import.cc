#include "interop/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "fcnseg/error.h"
#include "interop/imported_classes.h"
#include "interop/recognition.h"
#include "models/catalog.h"
#include "schema/recipe.h"

namespace fcnseg {
namespace {

using Rule = WorkingResolution::Rule;

// A lone score z means the probability sigmoid(z), which is the softmax of 0 and z. So each tensor
// gets zeros for a new first class.
Weights WithBackgroundClass(Weights weights, const Graph& two_classes) {
  for (const Parameter& parameter : Parameters(two_classes)) {
    const Shape& shape = parameter.shape;
    Tensor& tensor = weights.at(parameter.name);
    if (tensor.shape() == shape) continue;
    // The class is the first axis, or the second, or both; in any case the old values end each run.
    std::vector<float> values(ElementCount(shape));
    const std::int64_t rows = tensor.shape()[0];
    const std::int64_t old_row = std::ssize(tensor.values()) / rows;
    const std::int64_t new_row = std::ssize(values) / shape[0];
    for (std::int64_t row = 0; row < rows; ++row) {
      std::ranges::copy(tensor.values().subspan(row * old_row, old_row),
                        values.begin() + (row + 1 + shape[0] - rows) * new_row - old_row);
    }
    tensor = {shape, std::move(values)};
  }
  return weights;
}

// sigmoid(z) > threshold where z passes the threshold's logit, so that becomes class 0's score: the
// bias of the last layer of class scores, after which there is only interpolation.
void SetThreshold(Weights& weights, const Graph& graph, double threshold) {
  const Graph network = ForPrediction(graph);
  Value scores = network.logits();
  while (network[scores].As<op::Conv>() == nullptr) scores = network[scores].inputs.at(0);
  Tensor& bias = weights.at(network[scores].name + ".bias");
  const auto logit = static_cast<float>(std::log(threshold / (1 - threshold)));
  bias = {bias.shape(), std::vector{logit, bias.values()[1]}};
}

class Importer {
 public:
  Importer(const Checkpoint& checkpoint, const std::filesystem::path& file,
           const ImportSettings& settings, ImportReport& report)
      : checkpoint_(checkpoint),
        file_(file),
        settings_(settings),
        report_(report),
        found_(Recognise(checkpoint, file, NameWithoutRates())) {}

  Model Import() {
    const Architecture architecture = ChooseArchitecture();
    if (found_.classes == 1) ConvertToTwoClasses(BuildGraph(architecture, 2));
    Model model{.architecture = architecture.name,
                .graph = BuildGraph(architecture, found_.classes),
                .weights = std::move(found_.weights),
                .labels = ChooseClasses()};
    model.preprocessing = ChoosePreprocessing(model.labels);
    report_.model = model.architecture;
    report_.origin = found_.origin->name;
    report_.tensors = static_cast<int>(checkpoint_.tensors.size());
    report_.left_out = checkpoint_.left_out;
    if (found_.stale_auxiliary)
      report_.left_out.emplace_back("an auxiliary head for other classes");
    report_.classes = model.labels.Names();
    return model;
  }

 private:
  void Assume(std::string what, std::string option) {
    report_.assumptions.push_back({std::move(what), std::move(option)});
  }

  void ConvertToTwoClasses(const Graph& graph) {
    found_.classes = 2;
    found_.weights = WithBackgroundClass(std::move(found_.weights), graph);
    double threshold = 0.5;
    if (const std::optional<double> default_threshold = found_.origin->threshold) {
      threshold = checkpoint_.threshold.value_or(*default_threshold);
      SetThreshold(found_.weights, graph, threshold);
    }
    Assume(fmt::format("that its one score is class 1's, where its sigmoid passes {:g}", threshold),
           "");
  }

  // Rates need the output stride, and change no tensor.
  [[nodiscard]] std::string RatesOption() const {
    const std::string name = Lowercase(settings_.model.value_or(""));
    const std::size_t start = name.find("+rates=");
    return start == std::string::npos ? "" : name.substr(start, name.find('+', start + 1) - start);
  }
  [[nodiscard]] std::optional<std::string> NameWithoutRates() const {
    if (!settings_.model) return std::nullopt;
    std::string name = Lowercase(*settings_.model);
    return name.erase(name.find(RatesOption()), RatesOption().size());
  }

  Architecture ChooseArchitecture() {
    std::string name = found_.name + RatesOption();
    // pytorch-fcn scales its skips by constants that it does not store.
    if (!settings_.model && found_.origin->option == "drop2d" && TakesOption(name, "at-once") &&
        !FindArchitecture(name).at_once) {
      std::string hints = Lowercase(checkpoint_.architecture + file_.filename().string());
      std::erase_if(hints, [](char c) { return c == '-' || c == '_'; });
      const bool at_once = hints.contains("atonce");
      Assume(
          at_once ? "training at once, as its name says" : "training in stages, not at once",
          fmt::format("--model {}{}", name.substr(0, name.find('+')), at_once ? "" : "+at-once"));
      if (at_once) name += "+at-once";
    }
    if (checkpoint_.aligns_corners && TakesOption(name, "corners")) name += "+corners";
    if (!settings_.model && found_.origin->option == "mmseg") {
      Assume("the usual dilations, and corners aligned only if a stored config says so",
             "--model with +rates, +head-rate, +aspp-rates or +corners");
    }
    // torchvision cannot dilate ResNet-18 or 34.
    const bool never_dilated = found_.origin->name == "torchvision" && RatesOption().empty() &&
                               !found_.weights.contains("backbone.layer1.0.conv3.weight");
    Architecture architecture = FindArchitecture(
        name, never_dilated ? settings_.output_stride.value_or(32) : settings_.output_stride);
    if (!settings_.output_stride && architecture.normalised) {
      Assume(fmt::format("output stride {}", architecture.output_stride), "--output-stride");
    }
    return architecture;
  }

  LabelTable ChooseClasses() {
    if (settings_.classes) return GivenClasses(*settings_.classes, found_.classes);
    if (std::ssize(checkpoint_.class_names) == found_.classes) return StoredClasses(checkpoint_);
    if (const auto name = UsualClasses(*found_.origin, found_.classes)) {
      Assume(fmt::format("the classes of {}, from their number", *name), "--classes");
      return GivenClasses(*name, found_.classes);
    }
    Assume("numbered classes", "--classes");
    return NumberedClasses(found_.classes);
  }

  Preprocessing ChoosePreprocessing(const LabelTable& labels) {
    Preprocessing chosen = found_.origin->preprocessing;
    if (settings_.normalisation) {
      chosen = NamedNormalisation(*settings_.normalisation, chosen.resolution);
    } else if (checkpoint_.normalization) {
      chosen = *checkpoint_.normalization;
      chosen.resolution = found_.origin->preprocessing.resolution;
    } else {
      Assume("input as " + DescribeNormalisation(chosen), "--normalisation");
    }
    if (settings_.scale) {
      chosen.resolution = {Rule::kScale, *settings_.scale};
    } else if (const auto side = settings_.long_side ? settings_.long_side : settings_.short_side) {
      chosen.resolution = {settings_.long_side ? Rule::kLongSide : Rule::kShortSide,
                           static_cast<double>(*side)};
    } else {
      // Every origin scores Cityscapes at its full 2048x1024.
      const LabelTable cityscapes = LabelsOf(KnownDataset::kCityscapes);
      if (labels.size() == cityscapes.size() &&
          labels.classes[0].name == cityscapes.classes[0].name) {
        chosen.resolution = {Rule::kShortSide, 1024, chosen.resolution.enlarges};
      }
      Assume("images at " + chosen.resolution.ToString(), "--scale, --long-side or --short-side");
    }
    return chosen;
  }

  const Checkpoint& checkpoint_;
  const std::filesystem::path& file_;
  const ImportSettings& settings_;
  ImportReport& report_;
  Recognised found_;
};

}  // namespace

void Validate(const ImportSettings& settings) {
  if (settings.short_side && (settings.scale || settings.long_side)) {
    throw OptionError({.cause = "scale, long_side and short_side exclude each other",
                       .remedy = "Give only one of them."});
  }
  Validate(
      TrainSettings{.scale = settings.scale,
                    .long_side = settings.short_side ? settings.short_side : settings.long_side});
  if (settings.model) std::ignore = FindArchitecture(*settings.model, settings.output_stride);
  if (settings.normalisation) std::ignore = NamedNormalisation(*settings.normalisation);
}

Model ImportModel(const Checkpoint& checkpoint, const std::filesystem::path& file,
                  const ImportSettings& settings, ImportReport& report) {
  return Importer(checkpoint, file, settings, report).Import();
}

}  // namespace fcnseg
