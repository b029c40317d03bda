#include "data/groups/sequences.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "data/groups/similarity.h"

namespace fcnseg {
namespace {

using Frames = std::vector<std::vector<int>>;

// Statistics of a long series use this many of its frames.
constexpr Index kMaxSampleCount = 48;

struct Series {
  Frames frames;
  bool is_stack = false;
};

// A file is in one series for each number in its name, with the files that differ only in that one.
std::vector<Series> ListSeries(std::span<const Example> examples) {
  constexpr const char* kDigits = "0123456789";
  constexpr int kMaxNumberCount = 4;
  // By whether it is a stack and by the path without the number, then by the number.
  std::map<std::pair<bool, std::string>, std::map<std::uint64_t, std::vector<int>>> numbered;
  for (int i = 0; i < std::ssize(examples); ++i) {
    const Pair& pair = examples[i].files;
    const Page& page = pair.image_page;
    if (page.number > 0) {
      const std::string key = pair.image.string() + '\0' + std::to_string(page.window.left) + ',' +
                              std::to_string(page.window.top);
      numbered[{true, key}][page.number].push_back(i);
    }
    if (page.number > 0 || page.is_window()) continue;
    std::string name = GetRoboflowSource(pair.image);
    if (name.empty()) name = pair.image.stem().string();
    std::string_view rest = name;
    for (int count = 0; count < kMaxNumberCount && rest.find_last_of(kDigits) != rest.npos;
         ++count) {
      const std::size_t end = rest.find_last_of(kDigits) + 1;
      rest = rest.substr(0, rest.find_last_not_of(kDigits, end - 1) + 1);
      const auto number = ParseNumber<std::uint64_t>(name.substr(rest.size(), end - rest.size()));
      const std::string key = (pair.image.parent_path() / rest).string() + '\0' + name.substr(end);
      if (number) numbered[{false, key}][*number].push_back(i);
    }
  }
  std::vector<Series> all;
  for (auto& [key, frames] : numbered) {
    if (frames.size() < 2) continue;
    Series& series = all.emplace_back(Series{.is_stack = key.first});
    for (auto& [number, frame] : frames) series.frames.push_back(std::move(frame));
  }
  return all;
}

float Compare(const Example& a, const Example& b) {
  return a.signature && b.signature ? MeasureSimilarity(*a.signature, *b.signature) : 0;
}

class SeriesAnalysis {
 public:
  SeriesAnalysis(const Series& series, std::span<const Example> examples, float dataset_baseline)
      : series_(series), examples_(examples), baseline_(dataset_baseline) {}

  // None if the images are unrelated; several where the scene changes abruptly.
  std::vector<Sequence> FindSequences() {
    const std::vector<float> consecutive = MeasureAtLag(1);
    const float median = Median(consecutive);
    constexpr float kMinLeadOverDataset = 0.18F;
    const bool differs_from_dataset = count_ >= 3 && median - baseline_ >= kMinLeadOverDataset;
    if (!DecaysWithLag(consecutive) && !differs_from_dataset && !series_.is_stack) return {};

    const int radius = MeasureRadius(median);
    // Only a steady sequence shows its cuts: in others, a fast turn is just as dissimilar.
    constexpr float kSteadySimilarity = 0.6F;
    const bool finds_cuts = median >= kSteadySimilarity && !series_.is_stack;
    std::vector<Sequence> sequences;
    for (Index i = 0; i < count_; ++i) {
      if (i == 0 || (finds_cuts && CompareFrames(i - 1, i) < median / 3)) {
        sequences.push_back({.radius = radius});
      }
      sequences.back().frames.push_back(series_.frames[i]);
    }
    return sequences;
  }

 private:
  [[nodiscard]] float CompareFrames(Index a, Index b) const {
    return Compare(examples_[series_.frames[a][0]], examples_[series_.frames[b][0]]);
  }

  [[nodiscard]] std::vector<float> MeasureAtLag(Index lag) const {
    std::vector<float> similarities;
    for (Index i = 0; i + lag < count_; i += CeilDiv(count_ - lag, kMaxSampleCount)) {
      similarities.push_back(CompareFrames(i, i + lag));
    }
    return similarities;
  }

  // Whether most consecutive frames are clearly more similar than distant ones, which then become
  // the baseline.
  bool DecaysWithLag(const std::vector<float>& consecutive) {
    constexpr Index kMinFrameCount = 6;
    constexpr float kMinLead = 0.08F;
    if (count_ < kMinFrameCount) return false;
    const float distant = Median(MeasureAtLag(count_ / 2));
    const Index above = std::ranges::count_if(
        consecutive, [&](float value) { return value > distant + kMinLead / 4; });
    if (Median(consecutive) - distant < kMinLead || 4 * above < 3 * std::ssize(consecutive)) {
      return false;
    }
    baseline_ = distant;
    return true;
  }

  // The last lag that keeps a third of the lead that lag 1 has over the baseline. It is bounded so
  // that the gap around a held-out run stays small beside the sequence.
  [[nodiscard]] int MeasureRadius(float consecutive) const {
    constexpr float kMinLead = 0.02F;
    const Index max_radius = std::min<Index>(count_ / 12, 10);
    const float threshold = baseline_ + std::max((consecutive - baseline_) / 3, kMinLead);
    int radius = 1;
    while (radius < max_radius && Median(MeasureAtLag(radius + 1)) > threshold) ++radius;
    return radius;
  }

  const Series& series_;
  std::span<const Example> examples_;
  float baseline_;
  Index count_ = std::ssize(series_.frames);
};

}  // namespace

std::vector<Sequence> FindSequences(std::span<const Example> examples, float baseline,
                                    ParallelFor& parallel) {
  const std::vector<Series> series = ListSeries(examples);
  std::vector<std::vector<Sequence>> found(series.size());
  parallel(std::ssize(series), [&](Index i, int /*worker*/) {
    found[i] = SeriesAnalysis(series[i], examples, baseline).FindSequences();
  });
  std::vector<Sequence> sequences;
  for (std::vector<Sequence>& part : found) std::ranges::move(part, std::back_inserter(sequences));
  return sequences;
}

std::string GetRoboflowSource(const std::filesystem::path& image) {
  const std::string name = image.filename().string();
  const std::size_t marker = name.find(".rf.");
  return marker == std::string::npos ? "" : name.substr(0, marker);
}

}  // namespace fcnseg
