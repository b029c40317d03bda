#include "interop/recognition.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.h"
#include "fcnseg/error.h"
#include "graph/initial_weights.h"
#include "interop/matching.h"
#include "models/catalog.h"

namespace fcnseg {
namespace {

// The options that add or remove tensors, or change what they must hold.
constexpr std::array<std::string_view, 8> kVisibleOptions = {
    "no-aux", "no-se", "laterals", "no-laterals", "at-once", "learned", "learned-bias", "scores"};

bool AreClose(std::span<const float> stored, std::span<const float> fixed) {
  return std::ranges::equal(stored, fixed,
                            [](float a, float b) { return std::abs(a - b) < 1e-7F; });
}

// One model of one origin, held against the checkpoint.
struct Trial {
  Trial(const Checkpoint& checkpoint, const Origin& from, std::string model)
      : origin(&from),
        name(std::move(model)),
        matching(std::make_unique<Matching>(checkpoint.tensors, from.naming, from.layout)) {
    const Architecture architecture = FindArchitecture(name);
    graph = BuildGraph(architecture, CountClasses(architecture));
    for (const Parameter& parameter : Parameters(graph)) {
      matching->Take(parameter.name, parameter.shape);
    }
    for (const Node& node : graph.nodes()) TakeConstants(node);
    if (!architecture.auxiliary) TakeStaleAuxiliary(architecture);
    matching->RefuseTheRest(origin->unused);
  }

  [[nodiscard]] std::size_t faults() const { return matching->faults().size(); }

  // The count that most of the class layers agree on, so that a fault is laid on the odd one out.
  [[nodiscard]] int CountClasses(const Architecture& architecture) const {
    std::vector<std::int64_t> counts;
    for (const std::string& layer : ClassLayers(architecture)) {
      for (const char* tensor : {".weight", ".bias"}) {
        Shape shape = matching->ShapeOf(layer + tensor);
        if (tensor == std::string_view(".bias") && !shape.empty()) shape = {ElementCount(shape)};
        if (!shape.empty() && shape[0] >= 1 && shape[0] <= kMaxClasses) counts.push_back(shape[0]);
      }
    }
    if (counts.empty()) return 1;
    return static_cast<int>(std::ranges::max(
        counts, {}, [&](std::int64_t n) { return std::ranges::count(counts, n); }));
  }

  // Fine-tuning often replaces the main scores only, and leaves an auxiliary head for the old
  // classes.
  void TakeStaleAuxiliary(Architecture architecture) {
    const Shape scores = matching->ShapeOf("aux_classifier.4.bias");
    stale_auxiliary = scores.size() == 1 && scores[0] != graph.classes() && scores[0] >= 1 &&
                      scores[0] <= kMaxClasses;
    if (!stale_auxiliary) return;
    architecture.auxiliary = true;
    for (const Parameter& p : Parameters(BuildGraph(architecture, static_cast<int>(scores[0])))) {
      if (p.name.starts_with("aux_classifier.")) matching->Take(p.name, p.shape);
    }
  }

  // Other projects store, as frozen tensors, what our ops have built in.
  void TakeConstants(const Node& node) const {
    const std::string tensor = node.name + ".weight";
    if (const auto* up = node.As<op::Upsample>()) {
      if (matching->Take(tensor, {node.channels, node.channels, up->kernel, up->kernel}) &&
          !AreClose(matching->Find(tensor)->values(),
                    BilinearFilter(node.channels, up->kernel).values())) {
        matching->AddFault(tensor, "is not a bilinear kernel");
      }
    } else if (const auto* scale = node.As<op::Scale>();
               scale != nullptr && matching->Find(tensor) != nullptr) {
      if (matching->Take(tensor, {node.channels}) &&
          !AreClose(matching->Find(tensor)->values(),
                    std::vector(node.channels, static_cast<float>(scale->factor)))) {
        matching->AddFault(tensor, fmt::format("is not {} throughout", scale->factor));
      }
    }
  }

  const Origin* origin;
  std::string name;
  Graph graph;
  std::unique_ptr<Matching> matching;
  bool stale_auxiliary = false;
};

bool Offers(const Origin& origin, std::string_view model) {
  const std::size_t dash = model.rfind('-');
  const auto lists = [](const std::vector<std::string_view>& names, std::string_view name) {
    return names.empty() || std::ranges::contains(names, name);
  };
  return lists(origin.heads, model.substr(0, dash)) &&
         lists(origin.backbones, model.substr(dash + 1));
}

bool CouldHaveWritten(const Origin& origin, const Checkpoint& checkpoint) {
  const auto next = checkpoint.tensors.lower_bound(std::string(origin.sign));
  return origin.is_caffe == checkpoint.is_caffe && next != checkpoint.tensors.end() &&
         next->first.starts_with(origin.sign);
}

std::string WithOption(const std::string& name, std::string_view option) {
  const std::string part = fmt::format("+{}", option);
  const bool has_it = (name + "+").contains(part + "+");
  return option.empty() || has_it || !TakesOption(name, option) ? name : name + part;
}

std::optional<Trial> Nearest(const Checkpoint& checkpoint, const std::string& wanted) {
  const std::string_view base = std::string_view(wanted).substr(0, wanted.find('+'));
  std::optional<Trial> best;
  const auto consider = [&](const Origin& origin, std::string name) {
    Trial trial(checkpoint, origin, std::move(name));
    if (!best || trial.faults() < best->faults()) best = std::move(trial);
  };
  for (const Origin& origin : Origins()) {
    if (!CouldHaveWritten(origin, checkpoint)) continue;
    for (const std::string& model : ArchitectureNames()) {
      if (!model.starts_with(base) || !Offers(origin, model)) continue;
      // The user's options come last, and so prevail.
      std::string name = WithOption(model, origin.option);
      for (const auto part : std::views::split(wanted, '+') | std::views::drop(1)) {
        name = WithOption(name, {part.begin(), part.end()});
      }
      consider(origin, name);
    }
    if (best && best->faults() == 0) break;
  }
  if (!best) return best;
  for (const std::string_view option : kVisibleOptions) {
    if (const std::string name = WithOption(best->name, option); name != best->name) {
      consider(*best->origin, name);
    }
  }
  return best;
}

[[noreturn]] void RefuseUnknown(const Checkpoint& checkpoint, const std::filesystem::path& file,
                                const std::string& wanted) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : checkpoint.tensors) names.push_back(name);
  throw Error(
      {file,
       fmt::format("is not {}: its tensors are {}",
                   wanted.empty() ? "a model that fcnseg knows" : "a " + wanted, Listed(names, 8)),
       "`fcnseg info` lists the models. A classifier's weights go to `train --weights`."});
}

}  // namespace

Recognised Recognise(const Checkpoint& checkpoint, const std::filesystem::path& file,
                     const std::optional<std::string>& wanted) {
  const std::string name = wanted ? FindArchitecture(*wanted).name : "";
  // No model has a tenth as many, and each is held against all of them.
  constexpr std::size_t kMaxTensors = 10'000;
  const std::optional<Trial> best =
      checkpoint.tensors.size() <= kMaxTensors ? Nearest(checkpoint, name) : std::nullopt;
  if (!best || (!wanted && best->faults() > static_cast<std::size_t>(best->matching->taken()))) {
    RefuseUnknown(checkpoint, file, name);
  }

  Recognised found{best->origin, best->name, best->graph.classes(), best->stale_auxiliary};
  if (best->faults() == 0) {
    for (const Parameter& parameter : Parameters(best->graph)) {
      found.weights.emplace(parameter.name, best->matching->Convert(parameter.name));
    }
  }
  if (best->faults() > 0) {
    throw Error({file,
                 fmt::format("is nearest to {} as in {}, but {}", best->name, best->origin->name,
                             Listed(best->matching->faults(), 10)),
                 "Import the checkpoint as its project saved it, or name its --model."});
  }
  return found;
}

}  // namespace fcnseg
