#include "runtime/cpu_executor.h"

#include <utility>

#include "base/machine.h"
#include "graph/geometry.h"
#include "graph/graph_json.h"
#include "graph/shapes.h"
#include "kernels/conv_choice.h"
#include "kernels/pixelwise.h"
#include "kernels/resample_argmax.h"
#include "runtime/folding.h"
#include "runtime/memory_plan.h"
#include "runtime/program.h"
#include "runtime/resampling.h"
#include "runtime/steps.h"

namespace fcnseg {
namespace {

using kernels::Sampling;

class PlannedExecutor final : public CpuExecutor {
 public:
  PlannedExecutor(std::shared_ptr<Program> program, ParallelFor& parallel)
      : program_(std::move(program)),
        parallel_(parallel),
        work_{graph_, program_->weights, parallel} {
    work_.views.resize(graph_.size());
  }

  void Logits(ConstFeatureView input, FeatureView logits) override {
    kernels::Resample(RunToScores(input), to_logits_, logits, parallel_);
  }

  void Labels(ConstFeatureView input, View<Label> labels) override {
    if (labels.size == input.size) {
      const ConstFeatureView scores = RunToScores(input);
      kernels::ResampleArgmax(scores, to_logits_, labels, winners_, parallel_);
      return;
    }
    const Index floats = input.size.area() * graph_.classes();
    RequireMemoryFor(floats, input.size);
    logits_.Reserve(floats);
    const FeatureView logits{logits_.data(), input.size, graph_.classes()};
    Logits(input, logits);
    if (const std::pair sizes{input.size, labels.size}; sizes != to_labels_sizes_) {
      to_labels_ = Sampling::Bilinear(input.size, labels.size);
      to_labels_sizes_ = sizes;
    }
    kernels::ResampleArgmax(logits, to_labels_, labels, winners_, parallel_);
  }

  [[nodiscard]] std::unique_ptr<Executor> Fork(ParallelFor& parallel) const override {
    return std::make_unique<PlannedExecutor>(program_, parallel);
  }

  [[nodiscard]] std::vector<StepTime> Profile() const override {
    std::vector<StepTime> profile;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Node& node = graph_[layers_[i].node];
      StepTime step{node.name, OpName(node.op), node.channels, work_.sizes[layers_[i].output],
                    CountFlops(graph_, layers_[i].node, work_.sizes)};
      step.milliseconds = milliseconds_[i];
      if (Convolves(node)) {
        const kernels::ConvMethod method = program_->MethodFor(layers_[i], step.size);
        step.kernel = NameOf(method);
        step.kernel_flops =
            2 * CountMultiplyAdds(method, ConvShapeOf(graph_, layers_[i].node), step.size);
      }
      profile.push_back(std::move(step));
    }
    return profile;
  }

 private:
  ConstFeatureView RunToScores(ConstFeatureView input) {
    Plan(input.size);
    work_.input = input;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Stopwatch watch;
      steps_[i]();
      milliseconds_[i] = watch.Milliseconds();
    }
    return work_.Read(program_->scores);
  }

  void Plan(Size size) {
    if (size == planned_size_ && !provisional_) return;
    planned_size_ = {};  // If planning throws, no plan stands.
    work_.sizes = InferSizes(graph_, size);
    const bool first = !program_->NoteRun();
    std::vector<PackedFilter*> filters;
    std::vector<Index> passing;
    for (const Layer& layer : layers_) {
      const bool convolves = Convolves(graph_[layer.node]);
      filters.push_back(convolves ? &program_->FilterFor(layer, work_.sizes[layer.output])
                                  : nullptr);
      passing.push_back(convolves ? filters.back()->floats() : 0);
    }
    if (!first && program_->RepaysKeeping(work_.sizes)) passing.clear();
    const MemoryPlan memory = PlanMemory(graph_, layers_, work_.sizes, passing);
    RequireMemoryFor(memory.floats, size);
    if (provisional_ && passing.empty()) arena_ = {};  // It was larger than it need be.
    arena_.Reserve(memory.floats);

    steps_.clear();
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Layer& layer = layers_[i];
      const auto [offset, stride] = memory.places[layer.output];
      work_.views[layer.output] = {arena_.data() + offset, work_.sizes[layer.output],
                                   graph_[layer.output].channels, stride};
      float* const weights = passing.empty() ? nullptr : arena_.data() + memory.passing[i];
      steps_.push_back(filters[i] != nullptr
                           ? MakeConvolutionStep(work_, layer, *filters[i], weights)
                           : MakeStep(work_, layer));
    }
    provisional_ = first;
    to_logits_ = SamplingBetween(graph_, program_->scores, graph_.logits(), work_.sizes);
    planned_size_ = size;
  }

  const std::shared_ptr<Program> program_;
  const Graph& graph_ = program_->graph;
  const std::vector<Layer>& layers_ = program_->layers;
  ParallelFor& parallel_;

  // The plan, for one size.
  Size planned_size_;
  // The program's first run keeps no packed weights: most of packing is the cost of fresh pages,
  // and there may be no second image.
  bool provisional_ = false;
  Workspace work_;
  std::vector<Step> steps_;
  std::vector<double> milliseconds_ = std::vector<double>(layers_.size());
  Sampling to_logits_;
  Sampling to_labels_;
  std::pair<Size, Size> to_labels_sizes_;

  FloatBuffer arena_;
  FloatBuffer logits_;
  LabelMap winners_;
};

}  // namespace

std::unique_ptr<CpuExecutor> MakeCpuExecutor(const Graph& graph, Weights weights,
                                             ParallelFor& parallel, Precision precision) {
  return std::make_unique<PlannedExecutor>(
      std::make_shared<Program>(graph, std::move(weights), precision), parallel);
}

}  // namespace fcnseg
