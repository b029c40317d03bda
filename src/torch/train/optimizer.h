#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "schema/recipe.h"

namespace fcnseg {

using NamedTensors = std::map<std::string, at::Tensor>;

struct ParameterGroup {
  NamedTensors parameters;
  double lr_factor = 1;
  double weight_decay = 0;
};

// SGD, Adam or AdamW, by LibTorch's fused kernels. Adam's betas are the momentum and 0.999.
class Optimizer {
 public:
  Optimizer(OptimizerKind kind, const std::vector<ParameterGroup>& groups, double momentum = 0.9);

  // Applies the gradients, which every parameter must have.
  void Step(double lr);
  void ClearGradients();

  // All that it remembers, under the names that checkpoints store. Writing to these restores it.
  [[nodiscard]] const NamedTensors& state() const { return state_; }

 private:
  struct Group {
    double lr_factor = 1;
    double weight_decay = 0;
    std::vector<at::Tensor> parameters;
    std::vector<at::Tensor> first_moments;
    std::vector<at::Tensor> second_moments;  // Not for SGD.
  };

  OptimizerKind kind_;
  double momentum_;
  std::vector<Group> groups_;
  at::Tensor steps_;
  NamedTensors state_;
};

}  // namespace fcnseg
