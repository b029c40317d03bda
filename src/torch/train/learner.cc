#include "torch/train/learner.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <utility>

#include "base/random.h"
#include "torch/distributed/gradient_sums.h"
#include "torch/distributed/tensor_numbers.h"
#include "torch/executor/loss.h"
#include "torch/executor/network.h"
#include "torch/fused/device_kernels.h"
#include "torch/fused/fused_pass.h"
#include "torch/train/parameter_groups.h"

namespace fcnseg {
namespace {

// The batch is cut into passes first, and each pass among the ranks. So the samples that are
// normalised together are the same for any number of ranks.
struct Shares {
  Shares(int batch, int passes, const Ranks& ranks) {
    for (int pass = 0; pass < passes; ++pass) {
      const int first = batch * pass / passes;
      const int count = batch * (pass + 1) / passes - first;
      const auto start_of = [&](int rank) { return first + count * rank / ranks.size(); };
      for (int place = start_of(ranks.rank()); place < start_of(ranks.rank() + 1); ++place) {
        places.push_back(place);
      }
      bounds.push_back(std::ssize(places));
    }
  }

  std::vector<int> places;
  std::vector<Index> bounds = {0};  // Of the passes, in `places`.
};

}  // namespace

struct Learner::Staged {
  at::Tensor inputs;
  at::Tensor labels;
  at::Tensor dropout_keys;
  double weight = 0;  // Of the pixels that count: their class weights' sum, or their number.
  std::vector<Size> sizes;
};

struct Learner::State {
  State(const Graph& graph, const Weights& weights, Recipe chosen, std::vector<float> of_classes,
        Site where)
      : recipe(std::move(chosen)),
        class_weights(std::move(of_classes)),
        site(std::move(where)),
        network(graph, weights, site.arithmetic, site.device->id()) {
    if (!recipe.whole_images) differentiate = site.device->Repeatable(differentiate);
    if (site.ranks.size() == 1) return;
    std::vector<at::Tensor> parameters;
    for (const auto& [parameter, tensor] : network.Variables()) {
      if (tensor.requires_grad()) parameters.push_back(tensor);
    }
    gradient_sums.emplace(parameters, site.device_ranks);
  }

  // From `present` and `totals` to the gradients and `loss`, as TorchDevice::Repeatable requires.
  void Differentiate() {
    optimizer.ClearGradients();
    loss.zero_();
    for (int pass = 0; pass < recipe.accumulate; ++pass) {
      const auto part = [&](const at::Tensor& all) {
        return all.slice(0, shares.bounds[pass], shares.bounds[pass + 1]);
      };
      // A pass of whole images is padded no further than its own need.
      const auto maps = [&](const at::Tensor& all) {
        if (!recipe.whole_images) return part(all);
        const auto sizes = present.sizes.begin();
        const Size size = Enclosing({sizes + shares.bounds[pass], sizes + shares.bounds[pass + 1]});
        return part(all).slice(1, 0, size.height).slice(2, 0, size.width).contiguous();
      };
      const TrainingPass training{part(present.dropout_keys),
                                  gradient_sums ? &site.device_ranks : nullptr};
      const at::Tensor images = ChannelsFirst(maps(present.inputs));
      const Truth truth{maps(present.labels), recipe.dice > 0};
      const at::Tensor term = Loss(network.graph(),
                                   kernels ? ScoreFused(network, *kernels, images, truth, training)
                                           : network.Score(images, truth, training),
                                   truth.labels, device_class_weights, totals, loss_options);
      loss.add_(term.detach());
      if (gradient_sums && pass + 1 == recipe.accumulate) {
        gradient_sums->Backward(term);
      } else {
        term.backward();
      }
    }
    site.device_ranks.Sum(NumbersOf(loss));
  }

  Recipe recipe;
  std::vector<float> class_weights;
  Site site;
  std::unique_ptr<DeviceKernels> kernels = site.device->MakeKernels(site.arithmetic);
  Network network;
  Shares shares{recipe.batch, recipe.accumulate, site.ranks};
  Optimizer optimizer{recipe.optimizer, FreezeAndGroup(network, recipe), recipe.momentum};
  LossOptions loss_options{recipe.loss_weights, recipe.ohem_threshold, recipe.ohem_min_kept,
                           recipe.dice,         recipe.accumulate,     &site.device_ranks};
  std::optional<GradientSums> gradient_sums;

  at::Tensor device_class_weights =
      ViewOf(class_weights.data(), {std::ssize(class_weights)}).to(network.options());
  Staged present;
  Totals totals{at::empty({}, network.options()), recipe.batch};
  at::Tensor loss = at::empty({}, network.options());
  std::function<void()> differentiate = [this] { Differentiate(); };
};

Learner::Learner(const Graph& graph, const Weights& weights, const Recipe& recipe,
                 const std::vector<float>& class_weights, const Site& site) {
  at::set_num_threads(site.threads);
  state_ = std::make_unique<State>(graph, weights, recipe, class_weights, site);
}

Learner::~Learner() = default;

const std::vector<int>& Learner::places() const { return state_->shares.places; }

std::shared_ptr<const Learner::Staged> Learner::Stage(const Batch& share, Index step) const {
  const Recipe& recipe = state_->recipe;
  std::vector<std::uint64_t> keys;
  for (const int place : places()) {
    keys.push_back(Random(recipe.seed, Purpose::kDropout,
                          {static_cast<std::uint64_t>(step), static_cast<std::uint64_t>(place)})
                       .Bits());
  }
  double weight = 0;
  const bool weighted = recipe.loss_reduction == LossReduction::kMean;
  for (const Label label : share.labels) {
    if (label != kIgnoreLabel) weight += weighted ? state_->class_weights[label] : 1;
  }
  const TorchDevice& device = *state_->site.device;
  const auto [width, height] = recipe.whole_images ? Enclosing(share.sizes) : recipe.crop;
  const Index samples = std::ssize(keys);
  const int channels = network().graph()[Graph::kInput].channels;
  return std::make_shared<Staged>(
      Staged{device.Upload(ViewOf(share.inputs.data(), {samples, height, width, channels})),
             device.Upload(ViewOf(share.labels.data(), {samples, height, width})),
             device.Upload(at::from_blob(keys.data(), {samples}, at::kLong)), weight, share.sizes});
}

std::future<double> Learner::Step(const Staged& staged, double lr) {
  State& state = *state_;
  double weight = staged.weight;
  state.site.ranks.Sum(std::span(&weight, 1));
  if (weight == 0) return state.site.device->Read(state.loss.zero_());

  const bool summed = state.recipe.loss_reduction == LossReduction::kSum;
  state.totals.weight.fill_(summed ? state.recipe.batch : weight);
  // Where every step has the same shapes, it pays to time cuDNN's algorithms once.
  at::globalContext().setBenchmarkCuDNN(!state.recipe.whole_images);
  if (state.recipe.whole_images) {
    state.present = staged;
  } else {
    for (const auto member : {&Staged::inputs, &Staged::labels, &Staged::dropout_keys}) {
      at::Tensor& present = state.present.*member;
      present = present.defined() ? present.copy_(staged.*member) : (staged.*member).clone();
    }
  }
  state.kernels ? state.kernels->Step(state.differentiate) : state.differentiate();
  state.optimizer.Step(lr);
  if (summed) state.loss.mul_(state.recipe.batch / weight);
  return state.site.device->Read(state.loss);
}

void Learner::Rest() {
  if (state_->kernels) state_->kernels->Rest();
}

const Network& Learner::network() const { return state_->network; }

Weights Learner::Snapshot() const { return network().Snapshot(); }

Weights Learner::OptimizerSnapshot() const {
  Weights snapshot;
  for (const auto& [name, tensor] : state_->optimizer.state()) {
    snapshot.emplace(name, Download(tensor));
  }
  return snapshot;
}

void Learner::RestoreOptimizer(const Weights& snapshot) {
  for (const auto& [name, tensor] : state_->optimizer.state()) {
    const Tensor& stored = snapshot.at(name);
    tensor.copy_(ViewOf(stored.values().data(), stored.shape()));
  }
}

}  // namespace fcnseg
