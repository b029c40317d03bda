#include "torch/executor/torch_inference.h"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "graph/shapes.h"
#include "runtime/folding.h"
#include "torch/fused/fused_pass.h"

namespace fcnseg {

TorchInference::TorchInference(const Graph& graph, const Weights& weights, Arithmetic arithmetic,
                               std::shared_ptr<const TorchDevice> device)
    : device_(std::move(device)),
      // On a CPU, this is the plain reference that our kernels are held against.
      kernels_(device_->id().is_cpu() ? nullptr : device_->MakeKernels(arithmetic)),
      network_(ForPrediction(graph), weights, arithmetic, device_->id()) {
  if (!kernels_ || !network_.narrows()) return;
  // These would otherwise be rounded again for each image.
  for (const auto& [parameter, tensor] : network_.Variables()) {
    const Graph& own = network_.graph();
    if (Convolves(own[parameter.node]) && !kernels_->Takes(ConvShapeOf(own, parameter.node))) {
      tensor.set_data(tensor.detach().to(at::kBFloat16));
    }
  }
}

at::Tensor TorchInference::Logits(const at::Tensor& input) {
  if (!input_.defined() || input_.sizes() != input.sizes()) {
    const Size size{static_cast<int>(input.size(2)), static_cast<int>(input.size(1))};
    std::ignore = InferSizes(network_.graph(), size);  // For its clearer error.
    input_ = at::empty(input.sizes(), network_.options());
    run_ = device_->Repeatable([this] {
      const c10::NoGradGuard no_gradients;
      logits_.reset();
      const at::Tensor image = ChannelsFirst(input_);
      logits_ = kernels_ ? PredictFused(network_, *kernels_, image) : network_.Forward(image)[0];
    });
  }
  // Timing cuDNN's algorithms takes seconds for each size, and folders hold many.
  at::globalContext().setBenchmarkCuDNN(false);
  input_.copy_(input);
  run_();
  return logits_;
}

at::Tensor TorchInference::Labels(const at::Tensor& input, Size size) {
  const at::Tensor logits = Logits(input);
  if (logits.size(2) == size.height && logits.size(3) == size.width) return logits[0].argmax(0);

  // A few classes at a time, since a photo's scores at full size may take many gigabytes.
  constexpr std::int64_t kMostScores = std::int64_t{1} << 24;
  const std::int64_t classes = std::max<std::int64_t>(kMostScores / size.area(), 1);
  const auto best_from = [&](std::int64_t first) {
    return at::upsample_bilinear2d(logits.slice(1, first, first + classes),
                                   {size.height, size.width}, false)[0]
        .max(0);
  };
  auto [scores, labels] = best_from(0);
  for (std::int64_t first = classes; first < logits.size(1); first += classes) {
    const auto [rivals, rival_labels] = best_from(first);
    labels = rival_labels.add(first).where(rivals.gt(scores), labels);
    scores = scores.maximum(rivals);
  }
  return labels;
}

}  // namespace fcnseg
