#include "torch/distributed/synced_norm.h"

#include <ATen/ops/batch_norm_update_stats.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/native_batch_norm_backward.h>
#include <ATen/ops/stack.h>
#include <torch/csrc/autograd/custom_function.h>

#include "torch/distributed/tensor_numbers.h"

// LibTorch's own kernels for this exist only on CUDA. These steps use the ordinary ones, with the
// statistics held fixed, and so run on any device.
namespace fcnseg {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Of each channel over all ranks.
struct Statistics : torch::CustomClassHolder {
  at::Tensor mean;
  at::Tensor variance;
  at::Tensor count;
  double epsilon = 0;
  Ranks* ranks = nullptr;

  [[nodiscard]] at::Tensor Normalise(const at::Tensor& input, const at::Tensor& scale,
                                     const at::Tensor& shift) const {
    return std::get<0>(
        at::native_batch_norm(input, scale, shift, mean, variance, /*training=*/false, 0, epsilon));
  }
};

c10::intrusive_ptr<Statistics> Measure(const at::Tensor& input, const NormTensors& tensors,
                                       const op::BatchNorm& norm, Ranks& ranks) {
  const c10::NoGradGuard no_gradients;
  // Given running statistics, the kernel answers in their type and not in the input's.
  const auto [own_mean, own_variance] = at::batch_norm_update_stats(
      input, tensors.running_mean.clone(), tensors.running_variance.clone(), 0);
  // In float64, the squares' mean less the mean's square loses nothing that matters.
  const at::Tensor wide = own_mean.to(at::kDouble);
  const std::int64_t own_count = input.numel() / input.size(1);
  const at::Tensor sums =
      at::stack({wide.new_ones(wide.sizes()), wide, wide.square().add(own_variance)})
          .mul(own_count);
  ranks.Sum(NumbersOf(sums));
  const at::Tensor count = sums[0];
  const at::Tensor mean = sums[1].div(count);
  const at::Tensor variance = sums[2].div(count).sub(mean.square()).clamp_min(0);

  const at::ScalarType type = tensors.scale.scalar_type();
  auto statistics = c10::make_intrusive<Statistics>();
  statistics->mean = mean.to(type);
  statistics->variance = variance.to(type);
  statistics->count = count.to(type);
  statistics->epsilon = norm.epsilon;
  statistics->ranks = &ranks;
  tensors.running_mean.lerp_(statistics->mean, norm.momentum);
  tensors.running_variance.lerp_(variance.mul(count).div(count.sub(1)).to(type), norm.momentum);
  return statistics;
}

struct SyncedNorm : torch::autograd::Function<SyncedNorm> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input,
                            const at::Tensor& scale, const at::Tensor& shift,
                            const c10::intrusive_ptr<Statistics>& statistics) {
    context->save_for_backward({input, scale});
    context->saved_data["statistics"] = c10::IValue::make_capsule(statistics);
    return statistics->Normalise(input, scale, shift);
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const at::Tensor& input = saved[0];
    const at::Tensor& scale = saved[1];
    const auto capsule = context->saved_data["statistics"].toCapsule();
    const auto& statistics = static_cast<const Statistics&>(*capsule);
    const at::Tensor inverse_deviation = statistics.variance.add(statistics.epsilon).rsqrt();
    const auto [of_input, of_scale, of_shift] = at::native_batch_norm_backward(
        gradients[0].contiguous(input.suggest_memory_format()), input, scale, statistics.mean,
        statistics.variance, statistics.mean, inverse_deviation, /*train=*/false,
        statistics.epsilon, {true, true, true});

    // What reaches the input through the statistics is linear in the normalised input.
    const at::Tensor sums = at::stack({of_scale, of_shift});
    statistics.ranks->Sum(NumbersOf(sums));
    sums.mul_(scale.mul(inverse_deviation).div(statistics.count));
    return {of_input.sub_(statistics.Normalise(input, sums[0], sums[1])), of_scale, of_shift, {}};
  }
};

}  // namespace

at::Tensor SyncedBatchNorm(const at::Tensor& input, const NormTensors& tensors,
                           const op::BatchNorm& norm, Ranks& ranks) {
  return SyncedNorm::apply(input, tensors.scale, tensors.shift,
                           Measure(input, tensors, norm, ranks));
}

}  // namespace fcnseg
