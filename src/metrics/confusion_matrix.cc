#include "metrics/confusion_matrix.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "base/random.h"

namespace fcnseg {
namespace {

std::optional<double> Ratio(double numerator, double denominator) {
  if (denominator == 0) return std::nullopt;
  return numerator / denominator;
}

std::optional<double> Mean(const std::vector<ClassScores>& classes,
                           std::optional<double> ClassScores::* score) {
  double sum = 0;
  double count = 0;
  for (const ClassScores& entry : classes) {
    if (const auto& value = entry.*score) {
      sum += *value;
      ++count;
    }
  }
  return Ratio(sum, count);
}

using Overlaps = std::span<const ConfusionMatrix::Overlap>;

std::vector<Overlaps> ByImage(Overlaps all) {
  std::vector<Overlaps> images;
  for (auto first = all.begin(); first != all.end();) {
    const auto end =
        std::find_if(first, all.end(), [&](const auto& o) { return o.image != first->image; });
    images.emplace_back(std::exchange(first, end), end);
  }
  return images;
}

double MeanIou(Overlaps overlaps) {
  double sum = 0;
  int defined = 0;
  for (const auto& overlap : overlaps) {
    if (overlap.either == 0) continue;
    sum += static_cast<double>(overlap.both) / static_cast<double>(overlap.either);
    ++defined;
  }
  return sum / defined;
}

}  // namespace

ConfusionMatrix::ConfusionMatrix(std::vector<std::string> class_names)
    : names_(std::move(class_names)), counts_(names_.size() * (names_.size() + 1)) {}

void ConfusionMatrix::Add(std::int64_t image, std::span<const Label> truth,
                          std::span<const Label> predicted) {
  if (truth.size() != predicted.size()) throw std::invalid_argument("the masks differ in size");
  const std::size_t classes = names_.size();
  std::vector<std::int64_t> both(classes);
  std::vector<std::int64_t> either(classes + 1);
  std::int64_t& pixel_count = pixel_counts_[image];
  // Masks are mostly long runs.
  for (std::size_t first = 0, end = 0; first < truth.size(); first = end) {
    const Label label = truth[first];
    const Label guess = predicted[first];
    while (end < truth.size() && truth[end] == label && predicted[end] == guess) ++end;
    if (label == kIgnoreLabel) continue;
    if (label >= classes || (guess >= classes && guess != kIgnoreLabel)) {
      throw std::invalid_argument("a label is not a class");
    }
    const std::size_t column = std::min<std::size_t>(guess, classes);
    const auto pixels = static_cast<std::int64_t>(end - first);
    counts_[label * (classes + 1) + column] += pixels;
    pixel_count += pixels;
    either[label] += pixels;
    (guess == label ? both : either)[column] += pixels;
  }
  AddOverlaps(image, both, either);
}

void ConfusionMatrix::AddOverlaps(std::int64_t image, std::span<const std::int64_t> both,
                                  std::span<const std::int64_t> either) {
  for (Index label = 0; label < std::ssize(names_); ++label) {
    if (either[label] > 0) overlaps_.push_back({image, label, both[label], either[label]});
  }
}

std::vector<ImageScores> ConfusionMatrix::ScoreImages() const {
  std::vector<ImageScores> scores(pixel_counts_.size(),
                                  {.iou = std::vector<std::optional<double>>(names_.size())});
  for (const Overlaps image : ByImage(overlaps_)) {
    ImageScores& entry = scores.at(image[0].image);
    double correct = 0;
    for (const Overlap& overlap : image) {
      const auto both = static_cast<double>(overlap.both);
      entry.iou[overlap.label] = both / static_cast<double>(overlap.either);
      correct += both;
    }
    entry.miou = MeanIou(image);
    entry.pixel_accuracy = correct / static_cast<double>(pixel_counts_.at(image[0].image));
  }
  return scores;
}

std::vector<ConfusionMatrix::Overlap> ConfusionMatrix::SumByGroup() const {
  std::map<std::pair<std::int64_t, std::int64_t>, Overlap> sums;
  for (const Overlap& overlap : overlaps_) {
    const std::int64_t group = groups_.empty() ? overlap.image : groups_.at(overlap.image);
    Overlap& sum = sums[{group, overlap.label}];
    sum = {group, overlap.label, sum.both + overlap.both, sum.either + overlap.either};
  }
  return sums | std::views::values | std::ranges::to<std::vector>();
}

std::vector<ConfusionMatrix::ImageScore> ConfusionMatrix::RankImages() const {
  std::vector<ImageScore> scores;
  for (const Overlaps image : ByImage(overlaps_)) {
    scores.push_back({image[0].image, MeanIou(image)});
  }
  std::ranges::stable_sort(scores, {}, &ImageScore::miou);
  return scores;
}

std::optional<Interval> ConfusionMatrix::BootstrapMiou() const {
  constexpr int kResamplings = 1000;
  constexpr int kInEachTail = 25;
  const std::vector<Overlap> group_sums = SumByGroup();
  std::vector<Overlaps> groups = ByImage(group_sums);
  if (groups.size() < 2) return std::nullopt;
  // By what they hold, so that renaming files changes nothing.
  std::ranges::sort(groups, [](Overlaps a, Overlaps b) {
    const auto key = [](const Overlap& o) { return std::tuple(o.label, o.both, o.either); };
    return std::ranges::lexicographical_compare(a, b, {}, key, key);
  });
  Random random(0, Purpose::kBootstrap);
  std::vector<double> means;
  for (int round = 0; round < kResamplings; ++round) {
    std::vector<Overlap> sums(names_.size());
    for (std::size_t draw = 0; draw < groups.size(); ++draw) {
      for (const Overlap& overlap : groups[random.Bits() % groups.size()]) {
        sums[overlap.label].both += overlap.both;
        sums[overlap.label].either += overlap.either;
      }
    }
    means.push_back(MeanIou(sums));
  }
  std::ranges::sort(means);
  return Interval{means[kInEachTail], means[kResamplings - 1 - kInEachTail]};
}

Scores ConfusionMatrix::Score() const {
  const std::size_t classes = names_.size();
  const auto count = [&](std::size_t truth, std::size_t predicted) {
    return static_cast<double>(Count(truth, predicted));
  };
  Scores scores;
  double total = 0;
  double correct = 0;
  double weighted_iou = 0;
  double chance = 0;
  for (std::size_t i = 0; i < classes; ++i) {
    const double hits = count(i, i);
    double truths = count(i, classes);
    double predictions = 0;
    for (std::size_t j = 0; j < classes; ++j) {
      truths += count(i, j);
      predictions += count(j, i);
    }
    scores.classes.push_back({.name = names_[i],
                              .pixels = static_cast<std::int64_t>(truths),
                              .iou = Ratio(hits, truths + predictions - hits),
                              .precision = Ratio(hits, predictions),
                              .recall = Ratio(hits, truths),
                              .dice = Ratio(2 * hits, truths + predictions)});
    total += truths;
    correct += hits;
    weighted_iou += truths * scores.classes.back().iou.value_or(0);
    chance += truths * predictions;
  }
  scores.miou = Mean(scores.classes, &ClassScores::iou);
  scores.pixel_accuracy = Ratio(correct, total);
  scores.mean_accuracy = Mean(scores.classes, &ClassScores::recall);
  scores.fw_iou = Ratio(weighted_iou, total);
  scores.kappa = Ratio(correct * total - chance, total * total - chance);
  scores.dice = Mean(scores.classes, &ClassScores::dice);
  scores.miou_interval = BootstrapMiou();
  return scores;
}

}  // namespace fcnseg
