#include "torch/train/validation.h"

#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/prefetcher.h"
#include "base/problems.h"
#include "base/progress.h"
#include "base/text.h"
#include "data/sample.h"
#include "evaluate/scoring.h"
#include "image/preprocess.h"
#include "report/gallery.h"
#include "report/report.h"
#include "runtime/cpu_executor.h"
#include "torch/executor/torch_executor.h"
#include "torch/executor/torch_inference.h"

namespace fcnseg {
namespace {

// As `eval` predicts on the site's device.
struct Evaluator {
  Evaluator(const Model& model, const Site& site, ParallelFor& parallel)
      : executor(site.device->id().is_cpu() ? MakeCpuExecutor(model.graph, model.weights, parallel)
                                            : MakeTorchExecutor(model.graph, model.weights,
                                                                Arithmetic::kFloat32, site.device)),
        predictor(*executor, parallel, model.preprocessing, model.labels.size(), {},
                  FootprintOf(model.graph)) {}

  std::unique_ptr<Executor> executor;
  Predictor predictor;
};

std::span<const std::int64_t> ValuesOf(const at::Tensor& dense) {
  return {dense.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(dense.numel())};
}

}  // namespace

ConfusionMatrix CountOnDevice(const Model& model, std::span<const Example> examples,
                              const Site& site, Observer& observer) {
  const TorchDevice& device = *site.device;
  const Preprocessing& preprocessing = model.preprocessing;
  Prefetcher<std::pair<at::Tensor, at::Tensor>> samples(
      std::ssize(examples), std::max(site.threads, 2), [&](Index i) {
        const Sample sample = Load(examples[i], model.labels, preprocessing);
        FeatureMap input;
        Preprocess(sample.image, preprocessing.resolution.For(SizeOf(sample.image)), preprocessing,
                   input);
        const Size size = sample.labels.size;
        return std::pair(
            device.Upload(ViewOf(input.values.data(),
                                 {1, input.size.height, input.size.width, input.channels})),
            device.Upload(ViewOf(sample.labels.values.data(), {size.height, size.width})));
      });

  const std::int64_t classes = model.labels.size();
  const auto zeros = [&](at::IntArrayRef shape) {
    return at::zeros(shape, at::device(device.id()).dtype(at::kLong));
  };
  const at::Tensor total = zeros({classes, classes + 1});
  const at::Tensor overlaps = zeros({std::ssize(examples), 2, classes});
  TorchInference inference(model.graph, model.weights, Arithmetic::kFloat32, site.device);
  ProgressCounter progress(observer, "Scoring", std::ssize(examples));
  for (Index i = 0; i < std::ssize(examples); ++i) {
    const std::pair sample = samples.Next();
    const at::Tensor& truth = sample.second;
    const at::Tensor predicted = Blaming(examples[i].files.image, [&] {
      return inference.Labels(sample.first,
                              {static_cast<int>(truth.size(1)), static_cast<int>(truth.size(0))});
    });
    // As in ConfusionMatrix::counts(), after a row that takes the ignored pixels.
    const std::int64_t side = classes + 1;
    const at::Tensor cells = truth.to(at::kLong).add_(1).mul_(side).add_(predicted).flatten();
    const at::Tensor counts = zeros({side * side})
                                  .index_add_(0, cells, cells.new_ones(cells.sizes()))
                                  .view({side, side})
                                  .slice(0, 1);
    total.add_(counts);
    overlaps[i][0].copy_(counts.diagonal());
    overlaps[i][1].copy_(
        counts.sum(1).add(counts.sum(0).slice(0, 0, classes)).sub(counts.diagonal()));
    progress.FinishItem();
  }
  ConfusionMatrix confusion(model.labels.Names());
  std::ranges::copy(ValuesOf(total.cpu()), confusion.counts().begin());
  for (const at::Tensor& image : overlaps.cpu().unbind()) {
    confusion.AddOverlaps(ValuesOf(image[0]), ValuesOf(image[1]));
  }
  return confusion;
}

ConfusionMatrix CountShare(const Model& model, std::span<const Example> examples, const Site& site,
                           ParallelFor& parallel, Observer& observer) {
  std::vector<Example> share;
  for (Index i = site.ranks.rank(); i < std::ssize(examples); i += site.ranks.size()) {
    share.push_back(examples[i]);
  }
  // Windows of a raster are predicted with their surroundings.
  const auto is_whole = [](const Example& e) { return !e.files.image_page.is_window(); };
  if (!site.device->id().is_cpu() && std::ranges::all_of(examples, is_whole)) {
    return CountOnDevice(model, share, site, observer);
  }
  Evaluator evaluator(model, site, parallel);
  return ScoreExamples(evaluator.predictor, share, model.labels, observer);
}

void SumOverRanks(ConfusionMatrix& confusion, Ranks& ranks) {
  using Overlap = ConfusionMatrix::Overlap;
  ranks.Sum(confusion.counts());
  // Each rank fills its own stretch of one list, and the others add zeros.
  const std::vector<std::int64_t> sizes = ranks.Gather(std::ssize(confusion.overlaps()));
  std::vector<Overlap> all(std::reduce(sizes.begin(), sizes.end()));
  auto place = all.begin() + std::reduce(sizes.begin(), sizes.begin() + ranks.rank());
  for (Overlap overlap : confusion.overlaps()) {
    overlap.image = overlap.image * ranks.size() + ranks.rank();
    *place++ = overlap;
  }
  ranks.Sum(std::span(reinterpret_cast<std::int64_t*>(all.data()),
                      all.size() * sizeof(Overlap) / sizeof(std::int64_t)));
  std::ranges::stable_sort(all, {}, &Overlap::image);
  confusion.overlaps() = std::move(all);
}

std::string DescribeValidation(const Model& model, std::span<const Example> examples,
                               const ConfusionMatrix& confusion, const Site& site,
                               ParallelFor& parallel) {
  Evaluator evaluator(model, site, parallel);
  const std::string gallery = Gallery(evaluator.predictor, examples, model.labels, confusion);
  const std::string protocol = fmt::format(
      "the saved model, of step {}, on the {} that chose it, so new images may score less; {}; {}",
      model.training.iterations, Counted(std::ssize(examples), "validation image"),
      evaluator.predictor.Describe(), DescribeScoring());
  return ScoresSection(confusion.Score(), protocol, confusion, model.labels, gallery);
}

}  // namespace fcnseg
