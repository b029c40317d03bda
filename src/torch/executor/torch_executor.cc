#include "torch/executor/torch_executor.h"

#include <mutex>
#include <utility>

#include "torch/executor/torch_inference.h"

namespace fcnseg {
namespace {

at::Tensor AsBatch(ConstFeatureView map) {
  return ViewOf(map.data, {1, map.size.height, map.size.width, map.channels});
}

class TorchExecutor final : public Executor {
 public:
  explicit TorchExecutor(std::shared_ptr<TorchInference> inference)
      : inference_(std::move(inference)) {}

  void Logits(ConstFeatureView input, FeatureView logits) override {
    InTurn([&] { ChannelsFirst(AsBatch(logits)).copy_(inference_->Logits(AsBatch(input))); });
  }

  void Labels(ConstFeatureView input, View<Label> labels) override {
    InTurn([&] {
      ViewOf(labels.data, {labels.size.height, labels.size.width})
          .copy_(inference_->Labels(AsBatch(input), labels.size).to(at::kShort));
    });
  }

  [[nodiscard]] std::unique_ptr<Executor> Fork(ParallelFor& /*parallel*/) const override {
    return std::make_unique<TorchExecutor>(*this);
  }

 private:
  void InTurn(const std::function<void()>& work) {
    const std::scoped_lock lock(*mutex_);
    WithinGpuMemory("Give a smaller --size, or use --precision fast or --device cpu.", work);
  }

  std::shared_ptr<TorchInference> inference_;
  std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
};

}  // namespace

std::unique_ptr<Executor> MakeTorchExecutor(const Graph& graph, const Weights& weights,
                                            Arithmetic arithmetic,
                                            std::shared_ptr<const TorchDevice> device) {
  return std::make_unique<TorchExecutor>(
      std::make_shared<TorchInference>(graph, weights, arithmetic, std::move(device)));
}

}  // namespace fcnseg
