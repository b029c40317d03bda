#include "interop/seed.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/numeric.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "interop/import.h"
#include "interop/matching.h"
#include "interop/published.h"
#include "interop/stored_config.h"
#include "modelfile/download_cache.h"
#include "modelfile/hub.h"
#include "models/catalog.h"
#include "models/parts.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// Classifiers' last layers, and layers of VGG that some heads leave out.
constexpr auto kUnusedInBackbones = std::to_array<std::string_view>(
    {"fc", "head.", "classifier.", "pre_logits.", "out.", "loss", "conv5_4.", "features.34."});

bool IsHubSource(const std::string& source) {
  const std::set<fs::path> extensions = {".safetensors", ".pth", ".pt", ".pdparams",
                                         ".caffemodel",  ".gz",  ".tgz"};
  return IsHubRepository(source) && !extensions.contains(fs::path(source).extension()) &&
         !fs::exists(source);
}

fs::path Locate(const std::string& source, Observer& observer) {
  if (fs::is_directory(source)) return fs::path(source) / kModelFileName;
  if (fs::exists(source)) return source;
  if (IsAddress(source)) {
    return FetchCached(source,
                       "Check the network, any proxy and FCNSEG_MIRROR. --weights also takes a "
                       "file, and '--weights none' trains from scratch.",
                       observer);
  }
  if (IsHubSource(source)) return FetchFromHub(source, observer);
  throw Error({source, "there is no such file of weights",
               "Give --weights a run folder, a model or checkpoint file, a Hugging Face repository "
               "such as timm/resnet18.tv_in1k, or 'none' to train from scratch."});
}

// A whole model under our names, or else a classifier under its own and without classes.
struct Donor {
  Weights tensors;
  std::vector<std::string> classes;
  std::optional<Preprocessing> preprocessing;
  std::string architecture;

  explicit Donor(const Model& model)
      : tensors(model.weights),
        classes(model.labels.Names()),
        preprocessing(model.preprocessing),
        architecture(model.architecture) {}
  explicit Donor(const Checkpoint& checkpoint)
      : tensors(checkpoint.tensors), preprocessing(checkpoint.normalization) {
    if (checkpoint.is_caffe) preprocessing = NamedNormalisation("caffe");
  }
};

// A config file that is published with the weights of `source`, which are in `file`.
std::optional<fs::path> FindConfig(const std::string& source, const fs::path& file,
                                   const std::string& name, Observer& observer) {
  if (IsHubSource(source)) {
    // The configs of these weights give ImageNet's values, so a default run needs no request.
    const bool is_pinned_default =
        source.contains('#') && std::ranges::contains(kBackbones, source, &Backbone::pretrained);
    return is_pinned_default ? std::nullopt : FetchOptionalHubFile(source, name, observer);
  }
  // Only under these names does a file belong to the configs beside it.
  const bool has_hub_name =
      file.filename() == "model.safetensors" || file.filename() == "pytorch_model.bin";
  const fs::path config = file.parent_path() / name;
  return has_hub_name && fs::exists(config) ? std::optional(config) : std::nullopt;
}

std::optional<Preprocessing> FindPublishedNormalization(const std::string& source,
                                                        const fs::path& file, Observer& observer) {
  for (const char* name : {"config.json", "preprocessor_config.json"}) {
    const auto config = FindConfig(source, file, name, observer);
    if (auto normalization = config.and_then(ReadHubNormalization)) return normalization;
  }
  return std::nullopt;
}

Donor OpenDonor(const std::string& source, Observer& observer) {
  if (IsPublishedName(source)) return Donor(OpenModel(source, observer));
  const fs::path file = Locate(source, observer);
  if (IsModelFile(file)) {
    return Donor(ReadModel(file));
  }
  Checkpoint checkpoint = ReadCheckpoint(file);
  if (!checkpoint.normalization) {
    checkpoint.normalization = FindPublishedNormalization(source, file, observer);
  }
  try {
    ImportReport report;
    return Donor(ImportModel(checkpoint, file, {}, report));
  } catch (const Error& error) {
    const auto in_backbone = [](const auto& entry) {
      return entry.first.starts_with(kBackbonePrefix);
    };
    if (std::ranges::any_of(checkpoint.tensors, in_backbone)) {
      observer.Warn(fmt::format("Only the backbone of {} can be used: it {}.", source,
                                error.problem().cause));
    }
    return Donor(checkpoint);
  }
}

// Under names without the prefix. A classifier has none, and is all backbone.
Weights BackboneOf(const Weights& tensors) {
  Weights backbone;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(kBackbonePrefix))
      backbone.emplace(name.substr(kBackbonePrefix.size()), tensor);
  }
  return backbone.empty() ? tensors : backbone;
}

// Keeps the filter's response to a grey image. Each new channel takes the old ones in turn; with
// fewer channels than before, each gets an equal share of them all.
Tensor WithInputChannels(const Tensor& filter, Index channels) {
  const Shape& old = filter.shape();
  if (old[1] == channels) return filter;
  const Index taps = old[2] * old[3];
  std::vector<float> values(old[0] * channels * taps);
  for (Index from = 0; from < old[1]; ++from) {
    const Index first = channels < old[1] ? 0 : from;
    const Index step = channels < old[1] ? 1 : old[1];
    const float share = 1 / static_cast<float>(CeilDiv(channels - first, step));
    for (Index to = first; to < channels; to += step) {
      for (Index i = 0; i < old[0] * taps; ++i) {
        const Index out = i / taps;
        values[(out * channels + to) * taps + i % taps] +=
            share * filter.values()[(out * old[1] + from) * taps + i % taps];
      }
    }
  }
  return {{old[0], channels, old[2], old[3]}, std::move(values)};
}

Seed LoadBackbone(const Donor& donor, const Graph& graph, const std::string& source) {
  std::vector<Parameter> wanted = Parameters(graph);
  std::erase_if(wanted, [](const Parameter& p) { return !p.name.starts_with(kBackbonePrefix); });
  const auto bare = [](const Parameter& p) { return p.name.substr(kBackbonePrefix.size()); };
  const Weights tensors = BackboneOf(donor.tensors);

  const auto match = [&](const ClassifierOrigin& origin) {
    Matching matching(tensors, origin.naming, Layout::kPyTorch);
    for (const Parameter& parameter : wanted) {
      Shape shape = parameter.shape;
      if (const Shape stored = matching.ShapeOf(bare(parameter));
          &parameter == wanted.data() && stored.size() == shape.size()) {
        shape[1] = stored[1];
      }
      matching.Take(bare(parameter), shape);
    }
    // ResNet-34 holds every name and shape of ResNet-18, so only its spare layers give it away.
    matching.RefuseTheRest(kUnusedInBackbones);
    return matching;
  };
  const ClassifierOrigin& origin = *std::ranges::min_element(
      ClassifierOrigins(), {}, [&](const auto& each) { return match(each).faults().size(); });

  Matching matching = match(origin);
  Seed seed{.preprocessing = donor.preprocessing.value_or(origin.preprocessing)};
  if (matching.faults().empty()) {
    for (const Parameter& p : wanted) seed.weights.emplace(p.name, matching.Convert(bare(p)));
  }
  if (!matching.faults().empty()) {
    throw Error({source, "does not fit the model's backbone: " + Listed(matching.faults(), 3),
                 "Choose the --model that these weights are for, other --weights, or "
                 "'--weights none' to train from scratch."});
  }
  Tensor& stem = seed.weights.at(wanted[0].name);
  stem = WithInputChannels(stem, wanted[0].shape[1]);
  return seed;
}

// As in "a, b and 3 more", with a convolution and its normalisation as one.
std::string ListLayers(const std::vector<std::string>& names) {
  std::vector<std::string> layers;
  for (std::string name : names) {
    if (name.ends_with(".0") || name.ends_with(".1")) name.resize(name.size() - 2);
    if (!std::ranges::contains(layers, name)) layers.push_back(std::move(name));
  }
  return Listed(layers, 8);
}

void LoadHead(const Donor& donor, const Graph& graph, const std::vector<std::string>& barred,
              Weights& weights, Observer& observer) {
  std::vector<std::string> loaded;
  std::vector<std::string> fresh;
  for (Value value = 0; value < graph.size(); ++value) {
    const std::string& layer = graph[value].name;
    const std::vector<Parameter> parameters = ParametersOf(graph, value);
    if (parameters.empty() || layer.starts_with(kBackbonePrefix)) continue;
    // A normalisation's statistics hold only for the filter that they were learned with.
    const bool is_orphan = graph[value].As<op::BatchNorm>() != nullptr && !fresh.empty() &&
                           fresh.back() == graph[graph[value].inputs[0]].name;
    const bool fits = FindMismatches(parameters, donor.tensors).empty() && !is_orphan &&
                      !std::ranges::contains(barred, layer);
    (fits ? loaded : fresh).push_back(layer);
    if (!fits) continue;
    for (const Parameter& p : parameters) weights.emplace(p.name, donor.tensors.at(p.name));
  }
  std::vector<std::string> unused;
  for (const auto& [name, tensor] : donor.tensors) {
    if (!weights.contains(name)) unused.push_back(name.substr(0, name.rfind('.')));
  }
  observer.Note(fmt::format(
      "Weights: loaded the backbone{}.{}{}", loaded.empty() ? "" : ", " + ListLayers(loaded),
      fresh.empty() ? "" : fmt::format(" Not loaded, and starting afresh: {}.", ListLayers(fresh)),
      unused.empty() ? "" : fmt::format(" Not used from the source: {}.", ListLayers(unused))));
}

// The slices of one axis, in this order.
Tensor Pick(const Tensor& tensor, std::size_t axis, const std::vector<Index>& order) {
  Shape shape = tensor.shape();
  const Index slice = ElementCount({shape.begin() + static_cast<Index>(axis) + 1, shape.end()});
  std::vector<float> values;
  for (Index first = 0; first < std::ssize(tensor.values()); first += shape[axis] * slice) {
    for (const Index i : order) {
      std::ranges::copy(tensor.values().subspan(first + i * slice, slice),
                        std::back_inserter(values));
    }
  }
  shape[axis] = std::ssize(order);
  return {std::move(shape), std::move(values)};
}

// If the donor has all the classes, puts its layers of class scores into their order.
bool AdoptClasses(Donor& donor, const Architecture& architecture,
                  const std::vector<std::string>& names) {
  // Names that are only numbers say nothing of what the classes are.
  if (names == NumberedClasses(static_cast<int>(names.size())).Names()) return false;
  std::vector<Index> order;
  for (const std::string& name : names) {
    order.push_back(std::ranges::find(donor.classes, name) - donor.classes.begin());
    if (order.back() == std::ssize(donor.classes)) return false;
  }
  // An axis runs over the classes if it grows with their number.
  const auto classes = static_cast<int>(donor.classes.size());
  const std::vector<Parameter> own = Parameters(BuildGraph(architecture, classes));
  const std::vector<Parameter> other = Parameters(BuildGraph(architecture, classes == 2 ? 3 : 2));
  for (std::size_t i = 0; i < own.size(); ++i) {
    const auto found = donor.tensors.find(own[i].name);
    if (found == donor.tensors.end() || own[i].shape == other[i].shape) continue;
    if (found->second.shape() != own[i].shape) {
      donor.tensors.erase(found);
      continue;
    }
    for (std::size_t axis = 0; axis < own[i].shape.size(); ++axis) {
      if (own[i].shape[axis] != other[i].shape[axis]) {
        found->second = Pick(found->second, axis, order);
      }
    }
  }
  return true;
}

}  // namespace

TrainingRecord ReadTrainingRecord(const std::string& source, Observer& observer) {
  if (IsPublishedName(source)) return {};
  const fs::path file = Locate(source, observer);
  return IsModelFile(file) ? ReadModel(file).training : TrainingRecord{};
}

std::string ModelFitting(const std::string& source, const std::vector<std::string>& models,
                         Observer& observer) {
  const Donor donor = OpenDonor(source, observer);
  const auto fitting = std::ranges::find_if(models, [&](const std::string& model) {
    try {
      std::ignore = LoadBackbone(donor, BuildGraph(FindArchitecture(model), 2), source);
      return true;
    } catch (const Error&) {
      return false;
    }
  });
  return fitting != models.end() ? *fitting : models.at(0);
}

Seed LoadSeed(const std::string& source, const Architecture& architecture, const Graph& graph,
              const LabelTable& labels, Observer& observer) {
  Donor donor = OpenDonor(source, observer);
  Seed seed = LoadBackbone(donor, graph, source);
  if (donor.classes.empty()) {
    observer.Note("Weights: loaded the backbone. The head starts afresh.");
    return seed;
  }
  std::vector<std::string> barred;
  if (donor.classes != labels.Names()) {
    const bool adopted = AdoptClasses(donor, architecture, labels.Names());
    observer.Note(fmt::format(
        "Weights: {}: {}.",
        adopted ? "classes are matched by name with the source's" : "the source has other classes",
        Listed(donor.classes)));
    if (!adopted) barred = ClassLayers(architecture);
  }
  // These options change what layers read, but not their shapes.
  for (const auto& [option, layers] :
       {std::pair("+mmseg", "jpu.dilation"), std::pair("+at-once", "score_pool")}) {
    const auto has_option = [&](const std::string& name) { return name.contains(option); };
    if (has_option(donor.architecture) == has_option(architecture.name)) continue;
    observer.Note(fmt::format("Weights: the source is a {}.", donor.architecture));
    for (const Node& node : graph.nodes()) {
      if (node.name.starts_with(layers)) barred.push_back(node.name);
    }
  }
  LoadHead(donor, graph, barred, seed.weights, observer);
  return seed;
}

}  // namespace fcnseg
