#include "torch/train/parameter_groups.h"

#include <map>
#include <utility>

#include "models/layers.h"

namespace fcnseg {

bool IsFrozen(const Parameter& parameter, const Recipe& recipe) {
  if (!parameter.name.starts_with(kBackbonePrefix)) return false;
  using Role = Parameter::Role;
  const bool normalises = parameter.role == Role::kNormScale || parameter.role == Role::kNormShift;
  // Every backbone has the stage first in a layer's name, but ResNet counts from after its stem.
  const std::string name = parameter.name.substr(kBackbonePrefix.size());
  const std::size_t digit = name.find_first_of("123456789");
  const int stage =
      digit == std::string::npos ? 1 : name[digit] - '0' + (name.starts_with("layer") ? 1 : 0);
  return stage <= recipe.freeze || (normalises && recipe.freeze_norms);
}

std::vector<ParameterGroup> FreezeAndGroup(const Network& network, const Recipe& recipe) {
  const std::vector<bool> predicts = NeededFor(network.graph(), network.graph().logits());
  std::map<std::pair<double, double>, NamedTensors> alike;
  for (const auto& [parameter, tensor] : network.Variables()) {
    if (IsFrozen(parameter, recipe)) tensor.set_requires_grad(false);
    if (!tensor.requires_grad()) continue;
    double factor = predicts[parameter.node] ? recipe.head_lr_factor : recipe.aux_lr_factor;
    if (parameter.name.starts_with(kBackbonePrefix)) factor = recipe.backbone_lr_factor;
    if (parameter.role == Parameter::Role::kBias) factor *= recipe.bias_lr_factor;
    const bool decays =
        recipe.decay_on == Decayed::kAll || parameter.role == Parameter::Role::kFilter;
    alike[{factor, decays ? recipe.weight_decay : 0}][parameter.name] = tensor;
  }
  std::vector<ParameterGroup> groups;
  groups.reserve(alike.size());
  for (const auto& [rates, parameters] : alike) {
    groups.push_back({parameters, rates.first, rates.second});
  }
  return groups;
}

}  // namespace fcnseg
