#include "torch/train/optimizer.h"

#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/_fused_sgd.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

namespace fcnseg {

Optimizer::Optimizer(OptimizerKind kind, const std::vector<ParameterGroup>& groups, double momentum)
    : kind_(kind), momentum_(momentum) {
  for (const auto& [parameters, lr_factor, weight_decay] : groups) {
    if (parameters.empty()) continue;
    Group& group = groups_.emplace_back(Group{lr_factor, weight_decay});
    for (const auto& [name, parameter] : parameters) {
      group.parameters.push_back(parameter);
      group.first_moments.push_back(state_["first_moment." + name] = at::zeros_like(parameter));
      if (kind == OptimizerKind::kSgd) continue;
      group.second_moments.push_back(state_["second_moment." + name] = at::zeros_like(parameter));
    }
  }
  steps_ = state_["steps"] =
      at::zeros({1}, groups_.at(0).parameters[0].options().dtype(at::kFloat));
}

void Optimizer::Step(double lr) {
  constexpr double kSecondMomentum = 0.999;
  constexpr double kEpsilon = 1e-8;
  const c10::NoGradGuard no_gradients;
  steps_.add_(1);
  for (const auto& [lr_factor, weight_decay, parameters, first_moments, second_moments] : groups_) {
    // The fused kernels walk memory, and autograd gives each gradient its parameter's layout.
    std::vector<at::Tensor> gradients;
    gradients.reserve(parameters.size());
    for (const at::Tensor& parameter : parameters) gradients.push_back(parameter.grad());
    if (kind_ == OptimizerKind::kAdamW) {
      at::_fused_adamw_(parameters, gradients, first_moments, second_moments, {},
                        std::vector(gradients.size(), steps_), lr * lr_factor, momentum_,
                        kSecondMomentum, weight_decay, kEpsilon, /*amsgrad=*/false,
                        /*maximize=*/false);
    } else if (kind_ == OptimizerKind::kAdam) {
      at::_fused_adam_(parameters, gradients, first_moments, second_moments, {},
                       std::vector(gradients.size(), steps_), lr * lr_factor, momentum_,
                       kSecondMomentum, weight_decay, kEpsilon, /*amsgrad=*/false,
                       /*maximize=*/false);
    } else {
      // Moments that start at zero need no special first step.
      at::_fused_sgd_(parameters, gradients, momentum_ > 0 ? first_moments : at::TensorList(),
                      weight_decay, momentum_, lr * lr_factor,
                      /*dampening=*/0, /*nesterov=*/false,
                      /*maximize=*/false, /*is_first_step=*/false);
    }
  }
}

void Optimizer::ClearGradients() {
  for (const Group& group : groups_) {
    for (const at::Tensor& parameter : group.parameters) parameter.mutable_grad().reset();
  }
}

}  // namespace fcnseg
