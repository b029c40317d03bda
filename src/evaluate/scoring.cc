#include "evaluate/scoring.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/prefetcher.h"
#include "base/problems.h"
#include "base/progress.h"
#include "data/sample.h"
#include "image/tiff_raster.h"
#include "predict/views.h"

namespace fcnseg {
namespace {

// Pillow adds up its steps, and that rounding decides where a centre lies between two pixels.
std::vector<int> PillowNearest(int from, int to) {
  const double step = static_cast<double>(from) / to;
  std::vector<int> sources;
  for (double at = step / 2; std::ssize(sources) < to; at += step) {
    sources.push_back(std::min(static_cast<int>(at), from - 1));
  }
  return sources;
}

// torchvision resizes the truth too, and scores at that size.
Sample AsTorchvisionScores(const Sample& sample, const Inference& inference) {
  const Size from = sample.labels.size;
  const Size size = ViewSize(inference, {}, from);
  Sample resized{ResizeAs(Protocol::kTorchvision, sample.image, size), LabelMap(size)};
  const std::vector<int> columns = PillowNearest(from.width, size.width);
  Label* out = resized.labels.values.data();
  for (const int y : PillowNearest(from.height, size.height)) {
    for (const int x : columns) *out++ = *sample.labels.At(x, y);
  }
  return resized;
}

struct Case {
  Sample sample;
  std::optional<Rect> window;  // Where the labels lie, if the image is a wider part of a raster.
};

Case LoadCase(const Example& example, const LabelTable& labels, const Predictor& predictor) {
  const Page& page = example.files.image_page;
  const Rect window = page.window;
  const auto [margin, step] = predictor.ContextOfWindows();
  if (!page.is_window() || margin == 0) {
    Sample sample = Load(example, labels, predictor.preprocessing());
    if (predictor.inference().protocol != Protocol::kTorchvision) return {std::move(sample)};
    return {AsTorchvisionScores(sample, predictor.inference())};
  }
  const int left = std::max(window.left - margin, 0) / step * step;
  const int top = std::max(window.top - margin, 0) / step * step;
  const Size size{RoundUp(window.right() + margin - left, step),
                  RoundUp(window.bottom() + margin - top, step)};
  const Rect around =
      Intersection({left, top, size}, {.size = TiffRaster(example.files.image, page).size()});
  return {{LoadWindow(example, around, predictor.preprocessing()),
           ReadLabels(example, Labeller(labels))},
          window.Shifted(-left, -top)};
}

}  // namespace

ConfusionMatrix ScoreExamples(Predictor& predictor, std::span<const Example> examples,
                              const LabelTable& labels, Observer& observer,
                              BoundaryIou* boundaries) {
  ConfusionMatrix confusion(labels.Names());
  Prefetcher<Case> cases(std::ssize(examples), 2,
                         [&](Index i) { return LoadCase(examples[i], labels, predictor); });
  ProgressCounter progress(observer, "Scoring", std::ssize(examples));
  const Extras extras{.progress = [&](double share) { progress.ReachShare(share); }};
  for (const Example& example : examples) {
    Blaming(example.files.image, [&] {
      const auto [sample, window] = cases.Next();
      const LabelMap predicted = window ? Cut(predictor.PredictPart(sample.image, extras), *window)
                                        : predictor.Predict(sample.image, extras).labels;
      confusion.Add(sample.labels.values, predicted.values);
      if (boundaries != nullptr) boundaries->Add(sample.labels, predicted);
    });
    progress.FinishItem();
  }
  return confusion;
}

Scores UnderProtocol(Scores scores, Protocol protocol) {
  const std::optional<double> own_miou = scores.miou;
  for (const auto& [mean, score] : {std::pair(&Scores::miou, &ClassScores::iou),
                                    std::pair(&Scores::mean_accuracy, &ClassScores::recall),
                                    std::pair(&Scores::dice, &ClassScores::dice)}) {
    const auto defined = std::ranges::count_if(
        scores.classes, [&](const ClassScores& entry) { return (entry.*score).has_value(); });
    const double share = static_cast<double>(defined) / static_cast<double>(scores.classes.size());
    std::optional<double>& value = scores.*mean;
    if (protocol == Protocol::kPaddleSeg24) value = value.value_or(0) * share;
    if (protocol == Protocol::kTorchvision && share < 1) value.reset();
  }
  if (scores.miou != own_miou) scores.miou_interval.reset();
  return scores;
}

std::string DescribeScoring(Protocol protocol) {
  const bool torchvision = protocol == Protocol::kTorchvision;
  const char* means = protocol == Protocol::kPaddleSeg24 ? "means count undefined scores as zero"
                                                         : "means skip undefined scores";
  return fmt::format("one confusion matrix at {}, without ignored pixels; {}",
                     torchvision ? "the network's size" : "the masks' own size",
                     torchvision ? "one undefined score makes its mean undefined" : means);
}

}  // namespace fcnseg
