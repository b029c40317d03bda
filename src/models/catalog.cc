#include "models/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "fcnseg/error.h"
#include "models/decoders.h"
#include "models/options.h"
#include "models/original_fcn.h"
#include "models/parts.h"
#include "models/plain_backbones.h"

namespace fcnseg {
namespace {

std::vector<Pairing> Pairings() {
  std::vector<Pairing> pairings;
  for (const Head& head : kHeads) {
    for (const Backbone& backbone : kBackbones) {
      if (const Pairing pairing{&head, &backbone}; pairing.fits()) pairings.push_back(pairing);
    }
  }
  return pairings;
}

std::string NameOf(const Pairing& model) {
  return fmt::format("{}-{}", model.head->name, model.backbone->name);
}

std::string WithoutOptions(std::string_view name) {
  return Lowercase(Trim(name.substr(0, name.find('+'))));
}

Pairing FindPairing(std::string_view name) {
  const std::string wanted = WithoutOptions(name);
  std::vector<std::string> same_head;
  for (const Pairing& model : Pairings()) {
    if (NameOf(model) == wanted) return model;
    if (model.head->name == wanted.substr(0, wanted.rfind('-'))) same_head.push_back(NameOf(model));
  }
  throw OptionError(
      {.cause = fmt::format("there is no model '{}'", name),
       .remedy = same_head.empty()
                     ? "Name a head and a backbone, as in unet-resnet18. `fcnseg info` lists them."
                     : fmt::format("Choose one of {}.", Listed(same_head, same_head.size()))});
}

Architecture UsualArchitecture(const Pairing& model) {
  const Head& head = *model.head;
  Architecture usual{.output_stride = head.kind == Head::Kind::kDilated ? 8 : 32,
                     .pretrained = std::string(model.backbone->pretrained),
                     .normalised = model.on_resnet(),
                     .jpu = head.kind == Head::Kind::kJpu};
  if (!head.has_context()) return usual;
  if (head.context == Context::kEnc && model.backbone->layout.kind == ResNetKind::kVd) {
    SetStyle(Style::kPaddleSeg, usual);
    usual.output_stride = 8;
  } else if (!usual.jpu && (head.context == Context::kFcn || head.context == Context::kAspp)) {
    SetStyle(Style::kTorchvision, usual);
  }
  return usual;
}

void RequireStride(const Pairing& model, const Architecture& architecture) {
  const int stride = architecture.output_stride;
  if (stride != 32 && (!model.on_resnet() || (stride != 8 && stride != 16))) {
    throw OptionError({.cause = fmt::format("{} has no output stride {}", NameOf(model), stride),
                       .remedy = model.on_resnet() ? "Choose 8, 16 or 32."
                                                   : "Only ResNets dilate; leave it at 32."});
  }
  if (stride == 32 && !architecture.rates.empty() && !architecture.dilates_anyway()) {
    throw OptionError({.cause = fmt::format("{} has no dilated stage to take rates", NameOf(model)),
                       .remedy = "Choose an output stride of 8 or 16."});
  }
}

Stages BuildBackbone(Graph& g, const Pairing& model, const Architecture& architecture) {
  using Kind = Backbone::Kind;
  const Kind kind = model.backbone->kind;
  if (kind == Kind::kResNet) return ResNet(g, model.backbone->layout, architecture);
  if (kind == Kind::kAlexNet) return AlexNet(g, architecture);
  if (kind == Kind::kGoogLeNet) return GoogLeNet(g, architecture);
  VggUse use = model.is_original_fcn() ? VggUse::kOriginalFcn : VggUse::kTrunk;
  if (model.head->kind == Head::Kind::kFusion) use = VggUse::kFusion;
  return Vgg(g, kind == Kind::kVgg16 ? 16 : 19, use, architecture);
}

}  // namespace

Catalog DescribeCatalog() {
  Catalog catalog{.options = DescribeOptions(), .models = ArchitectureNames()};
  for (const Head& head : kHeads) {
    catalog.heads.push_back({std::string(head.name), std::string(head.summary)});
  }
  for (const Backbone& backbone : kBackbones) {
    const std::string_view source = backbone.pretrained.substr(0, backbone.pretrained.find('#'));
    catalog.backbones.push_back({std::string(backbone.name), std::string(source)});
  }
  return catalog;
}

std::vector<std::string> ArchitectureNames() {
  std::vector<std::string> names;
  for (const Pairing& model : Pairings()) names.push_back(NameOf(model));
  return names;
}

bool IsArchitectureName(std::string_view name) {
  return std::ranges::contains(ArchitectureNames(), WithoutOptions(name));
}

bool TakesOption(std::string_view name, std::string_view option) {
  return TakesOption(FindPairing(name), option);
}

Architecture FindArchitecture(std::string_view name, std::optional<int> output_stride) {
  const Pairing model = FindPairing(name);
  Architecture architecture = UsualArchitecture(model);
  architecture.name = NameOf(model);
  for (const auto part : std::views::split(name, '+') | std::views::drop(1)) {
    const std::string option = Lowercase(Trim({part.begin(), part.end()}));
    ApplyOption(option, model, architecture);
    architecture.name += "+" + option;
  }
  architecture.output_stride = output_stride.value_or(architecture.output_stride);
  RequireStride(model, architecture);
  return architecture;
}

Graph BuildGraph(const Architecture& architecture, int classes, int input_channels) {
  const Pairing model = FindPairing(architecture.name);
  const Head& head = *model.head;
  Graph g(input_channels);
  const Stages stages = BuildBackbone(g, model, architecture);
  if (model.is_original_fcn()) {
    OriginalFcnHead(g, stages, head.finest_stride, classes, architecture);
  } else if (head.has_context()) {
    ContextHead(g, stages, head.context, classes, architecture);
  } else if (head.kind == Head::Kind::kSkips) {
    SkipFcnHead(g, stages, head.finest_stride, classes);
  } else if (head.kind == Head::Kind::kDeconv) {
    DeconvHead(g, stages, classes);
  } else if (head.kind == Head::Kind::kFusion) {
    FusionHead(g, stages, classes);
  } else {
    UnetHead(g, stages, classes, architecture.adds_scores);
  }
  return g;
}

std::vector<std::string> ClassLayers(const Architecture& architecture) {
  const Graph one = BuildGraph(architecture, 1);
  std::vector<std::string> names;
  for (const Node& node : one.nodes()) {
    if (node.name.empty()) continue;
    if (node.channels == 1 || one[node.inputs[0]].channels == 1) names.push_back(node.name);
  }
  return names;
}

}  // namespace fcnseg
