#include "torch/fused/fused_ops.h"

#include <torch/csrc/autograd/custom_function.h>

#include <utility>

#include "torch/distributed/tensor_numbers.h"

namespace fcnseg::fused {
namespace {

using torch::autograd::AutogradContext;
using Tensors = torch::autograd::variable_list;

// A forward pass that has run, and the way back.
struct Pass {
  Tensors outputs;
  Tensors saved;  // Autograd frees these as it goes, so `backward` must hold no map itself.
  // From the saved tensors and the outputs' gradients to those of the inputs.
  std::function<Tensors(const Tensors&, const Tensors&)> backward;
};

struct WayBack : torch::CustomClassHolder {
  decltype(Pass::backward) backward;
};

struct Differentiable : torch::autograd::Function<Differentiable> {
  static Tensors forward(AutogradContext* context, at::TensorList inputs,
                         const std::function<Pass()>& run) {
    Pass pass = run();
    context->save_for_backward(std::move(pass.saved));
    auto way = c10::make_intrusive<WayBack>();
    way->backward = std::move(pass.backward);
    context->saved_data["way"] = c10::IValue::make_capsule(std::move(way));
    context->saved_data["inputs"] = std::ssize(inputs);
    return pass.outputs;
  }

  static Tensors backward(AutogradContext* context, const Tensors& gradients) {
    const auto way = context->saved_data["way"].toCapsule();
    Tensors of_inputs =
        static_cast<const WayBack&>(*way).backward(context->get_saved_variables(), gradients);
    of_inputs.resize(context->saved_data["inputs"].toInt());
    of_inputs.emplace_back();  // For `run`.
    return of_inputs;
  }
};

// The last input may be undefined.
Tensors Apply(Tensors inputs, const std::function<Pass()>& run) {
  if (!inputs.back().defined()) inputs.pop_back();
  return Differentiable::apply(at::TensorList(inputs), run);
}

}  // namespace

at::Tensor Convolve(DeviceKernels& kernels, const kernels::ConvShape& shape,
                    const at::Tensor& input, const at::Tensor& filter, const at::Tensor& bias,
                    Size output) {
  const auto backward = [&kernels, shape, to_input = input.requires_grad(),
                         to_filter = filter.requires_grad(),
                         to_bias = bias.defined()](const Tensors& saved, const Tensors& gradients) {
    const at::Tensor gradient = ByPixel(gradients[0]);
    Tensors of(3);
    if (to_bias) of[2] = kernels.Moments(gradient).slice(0, 0, shape.out_channels).to(at::kFloat);
    if (to_filter) of[1] = kernels.FilterGradient(shape, saved[0], gradient, saved[1]);
    if (to_input) of[0] = kernels.InputGradient(shape, gradient, saved[1], SizeOf(saved[0]));
    return of;
  };
  return Apply({input, filter, bias}, [&] {
    const at::Tensor map = ByPixel(input);
    return Pass{{kernels.Convolve(shape, map, filter, bias, output)}, {map, filter}, backward};
  })[0];
}

at::Tensor Normalise(DeviceKernels& kernels, const NormCall& call, const NormTensors& tensors,
                     const op::BatchNorm& op) {
  const auto backward = [&kernels, relu = call.relu, ranks = call.ranks](const Tensors& saved,
                                                                         const Tensors& gradients) {
    DeviceKernels::Norm norm{saved[0], {}, relu, saved[1], saved[2], saved[3]};
    at::Tensor gradient = ByPixel(gradients[0]);
    at::Tensor behind;
    if (norm.output.defined()) behind = NewMap(gradient, gradient.size(1), SizeOf(gradient));
    const at::Tensor sums = kernels.NormSums(norm, gradient, behind);
    if (behind.defined()) {
      gradient = behind;
      norm.relu = false;
    }
    const at::Tensor own = sums.to(at::kFloat).view({2, -1});
    if (ranks != nullptr && norm.moments.defined()) ranks->Sum(NumbersOf(sums));
    return Tensors{kernels.NormGradient(norm, gradient, sums), own[1], own[0], gradient};
  };
  return Apply({call.input, tensors.scale, tensors.shift, call.addend}, [&] {
    const at::Tensor input = ByPixel(call.input);
    const bool adds = call.addend.defined();
    const DeviceKernels::Norm norm{input,
                                   adds ? ByPixel(call.addend) : at::Tensor(),
                                   call.relu,
                                   call.by_batch ? kernels.Moments(input) : at::Tensor(),
                                   tensors.scale.new_empty({4, input.size(1)}),
                                   NewMap(input, input.size(1), SizeOf(input))};
    if (call.ranks != nullptr && call.by_batch) call.ranks->Sum(NumbersOf(norm.moments));
    kernels.Normalise(norm, tensors, op);
    return Pass{{norm.output},
                {input, norm.moments, norm.factors, adds && call.relu ? norm.output : at::Tensor()},
                backward};
  })[0];
}

at::Tensor MaxPool(DeviceKernels& kernels, const at::Tensor& input, const op::MaxPool& pool,
                   Size output) {
  const auto backward = [&kernels, pool](const Tensors& saved, const Tensors& gradients) {
    return Tensors{kernels.MaxPoolGradient(saved[0], saved[1], ByPixel(gradients[0]), pool)};
  };
  return Apply({input}, [&] {
    const at::Tensor map = ByPixel(input);
    const at::Tensor pooled = kernels.MaxPool(map, pool, output);
    return Pass{{pooled}, {map, pooled}, backward};
  })[0];
}

at::Tensor Resample(DeviceKernels& kernels, const at::Tensor& input,
                    const kernels::Sampling& sampling) {
  const auto backward = [&kernels, sampling, size = SizeOf(input)](const Tensors& /*saved*/,
                                                                   const Tensors& gradients) {
    return Tensors{kernels.ResampleGradient(ByPixel(gradients[0]), sampling, size)};
  };
  return Apply({input},
               [&] { return Pass{{kernels.Resample(ByPixel(input), sampling)}, {}, backward}; })[0];
}

PixelScores ScorePixels(DeviceKernels& kernels, const at::Tensor& scores,
                        const kernels::Sampling& sampling, const Truth& truth) {
  const auto backward = [&kernels, sampling](const Tensors& saved, const Tensors& gradients) {
    return Tensors{kernels.CrossEntropyGradient(
        {saved[0], saved[1], saved[2], gradients[0].contiguous(),
         gradients.size() > 1 ? gradients[1].contiguous() : at::Tensor()},
        sampling)};
  };
  const Tensors outputs = Apply({scores}, [&] {
    DeviceKernels::Entropy entropy{ByPixel(scores), truth.labels.contiguous(),
                                   scores.new_empty(truth.labels.sizes()),
                                   scores.new_empty(truth.labels.sizes())};
    Pass pass{{entropy.losses}, {entropy.scores, entropy.labels, entropy.log_divisors}, backward};
    if (truth.wants_class_sums) {
      pass.outputs.push_back(entropy.class_sums = scores.new_empty({scores.size(1)}));
    }
    kernels.CrossEntropy(entropy, sampling);
    return pass;
  });
  return {outputs[0], truth.wants_class_sums ? outputs[1] : at::Tensor()};
}

}  // namespace fcnseg::fused
