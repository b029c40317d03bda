#include "data/groups/similarity.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/random.h"
#include "image/orientation.h"

namespace fcnseg {
namespace {

constexpr int kDetailSide = ImageSignature::kDetailSide;
constexpr int kCoarseSide = ImageSignature::kCoarseSide;
constexpr int kOrientationCount = 8;
constexpr int kUnitSquared = 127 * 127;

// In 16 bits, for which every CPU has a multiply-add instruction.
using CoarseMap = std::array<std::int16_t, std::size_t{kCoarseSide} * kCoarseSide>;
using CoarseOrientations = std::array<CoarseMap, kOrientationCount>;

int ComputeDot(const std::int16_t* a, const std::int16_t* b, std::size_t count) {
  return std::inner_product(a, a + count, b, 0);
}

int ComputeDot(const CoarseMap& a, const CoarseMap& b) {
  return ComputeDot(a.data(), b.data(), a.size());
}

// `orientation` counts from 0.
template <int kSide>
Raster<std::int16_t> Orient(const SignatureMap<kSide>& map, int orientation) {
  Raster<std::int16_t> raster({kSide, kSide});
  std::ranges::copy(map, raster.values.begin());
  return Upright(std::move(raster), orientation + 1);
}

// A detail map with zeros around it, so that a shifted map is one contiguous array.
class PaddedDetail {
 public:
  static constexpr int kMaxShift = 3;

  PaddedDetail(const ImageSignature& signature, int orientation) {
    const Raster<std::int16_t> map = Orient<kDetailSide>(signature.detail, orientation);
    for (int y = 0; y < kDetailSide; ++y) {
      std::copy_n(map.At(0, y), kDetailSide, &values_[kMargin + y * kStride]);
    }
    norm_ = std::sqrt(static_cast<float>(Correlate(*this, 0, 0)));
  }

  [[nodiscard]] float MeasureSimilarity(const PaddedDetail& other) const {
    const float norms = norm_ * other.norm_;
    if (norms == 0) return 0;
    const float aligned = static_cast<float>(Correlate(other, 0, 0)) / norms;
    if (aligned >= kCopySimilarity) return aligned;
    int best = 0;
    for (int dy = -kMaxShift; dy <= kMaxShift; ++dy) {
      for (int dx = -kMaxShift; dx <= kMaxShift; ++dx) {
        best = std::max(best, Correlate(other, dx, dy));
      }
    }
    // A few shapes on a flat background align by chance, so flat cells count against a match.
    constexpr float kMinNorms = 0.7F * kUnitSquared * kDetailSide * kDetailSide;
    return static_cast<float>(best) / std::max(norms, kMinNorms);
  }

 private:
  static constexpr int kStride = kDetailSide + kMaxShift;
  static constexpr int kLength = kDetailSide * kStride;
  static constexpr int kMargin = kMaxShift * kStride + kMaxShift;

  [[nodiscard]] int Correlate(const PaddedDetail& other, int dx, int dy) const {
    return ComputeDot(&values_[kMargin], &other.values_[kMargin + dy * kStride + dx], kLength);
  }

  std::array<std::int16_t, kLength + 2 * kMargin> values_{};
  float norm_ = 0;
};

struct Candidate {
  int correlation = 0;  // Of the coarse maps.
  int index = 0;
  int orientation = 0;  // Of the other image.

  auto operator<=>(const Candidate&) const = default;
};

// The best candidates of each image by the coarse maps, from a forest of random projection trees
// (Dasgupta and Freund, 2008).
class CandidateSearch {
 public:
  CandidateSearch(std::span<const ImageSignature* const> signatures, ParallelFor& parallel)
      : maps_(signatures.size()), candidates_(signatures.size()) {
    std::vector<int> indices;
    for (int i = 0; i < std::ssize(signatures); ++i) {
      if (signatures[i] != nullptr) indices.push_back(i);
    }
    parallel(std::ssize(indices), [&](Index i, int /*worker*/) {
      for (int orientation = 0; orientation < kOrientationCount; ++orientation) {
        std::ranges::copy(Orient<kCoarseSide>(signatures[indices[i]]->coarse, orientation).values,
                          maps_[indices[i]][orientation].begin());
      }
    });
    if (indices.size() <= kMaxExhaustiveCount) {
      parallel(std::ssize(indices), [&](Index i, int /*worker*/) { Compare(indices[i], indices); });
      return;
    }
    std::vector<std::vector<std::vector<int>>> trees(kTreeCount);
    parallel(kTreeCount,
             [&](Index tree, int /*worker*/) { trees[tree] = BuildTree(indices, tree); });
    for (const auto& leaves : trees) {
      parallel(std::ssize(leaves), [&](Index leaf, int /*worker*/) {
        for (const int index : leaves[leaf]) Compare(index, leaves[leaf]);
      });
    }
  }

  // From the best.
  [[nodiscard]] const std::vector<Candidate>& candidates(Index index) const {
    return candidates_[index];
  }

 private:
  static constexpr std::size_t kMaxExhaustiveCount = 1024;
  static constexpr int kTreeCount = 12;
  static constexpr std::size_t kMaxLeafSize = 64;
  static constexpr std::size_t kMaxCandidateCount = 48;
  static constexpr int kMinCorrelation = kUnitSquared * 2 / 5;

  struct Point {
    int projection = 0;
    int index = 0;
    int orientation = 0;

    auto operator<=>(const Point&) const = default;
  };

  static CoarseMap DrawDirection(Random& random) {
    CoarseMap direction;
    for (std::int16_t& value : direction)
      value = static_cast<std::int16_t>(random.Between(-127, 127));
    return direction;
  }

  // The orientation of an image that correlates best with `map`.
  [[nodiscard]] Candidate Align(const CoarseMap& map, int index) const {
    Candidate best{ComputeDot(map, maps_[index][0]), index};
    for (int orientation = 1; orientation < kOrientationCount; ++orientation) {
      const int correlation = ComputeDot(map, maps_[index][orientation]);
      if (correlation > best.correlation) best = {correlation, index, orientation};
    }
    return best;
  }

  // Returns the leaves. Each image is first aligned with one direction, which gives flipped copies
  // the same map.
  [[nodiscard]] std::vector<std::vector<int>> BuildTree(std::span<const int> indices,
                                                        std::uint64_t tree) const {
    Random random(0, Purpose::kHoldOut, {tree});
    const CoarseMap reference = DrawDirection(random);
    std::vector<Point> points;
    for (const int index : indices)
      points.push_back({0, index, Align(reference, index).orientation});
    std::vector<std::vector<int>> leaves;
    for (std::vector<std::span<Point>> pending = {points}; !pending.empty();) {
      const std::span<Point> node = pending.back();
      pending.pop_back();
      if (node.size() <= kMaxLeafSize) {
        std::ranges::transform(node, std::back_inserter(leaves.emplace_back()), &Point::index);
        continue;
      }
      const CoarseMap direction = DrawDirection(random);
      for (Point& point : node) {
        point.projection = ComputeDot(direction, maps_[point.index][point.orientation]);
      }
      const std::size_t half = node.size() / 2;
      std::ranges::nth_element(node, node.begin() + static_cast<Index>(half));
      pending.insert(pending.end(), {node.first(half), node.subspan(half)});
    }
    return leaves;
  }

  void Compare(int index, std::span<const int> others) {
    std::vector<Candidate> best = candidates_[index];
    for (const int other : others) {
      if (other == index) continue;
      const Candidate candidate = Align(maps_[index][0], other);
      if (candidate.correlation >= kMinCorrelation) best.push_back(candidate);
    }
    std::ranges::sort(best, std::greater());
    const Index count = std::ranges::unique(best).begin() - best.begin();
    candidates_[index].assign(best.begin(),
                              best.begin() + std::min<Index>(count, kMaxCandidateCount));
  }

  std::vector<CoarseOrientations> maps_;
  std::vector<std::vector<Candidate>> candidates_;
};

}  // namespace

float MeasureSimilarity(const ImageSignature& a, const ImageSignature& b) {
  return PaddedDetail(a, 0).MeasureSimilarity(PaddedDetail(b, 0));
}

float MeasureBaseline(std::span<const ImageSignature* const> signatures) {
  constexpr std::size_t kMaxPairCount = 64;
  std::vector<float> similarities;
  for (const auto [a, b] :
       signatures | std::views::take(kMaxPairCount + 1) | std::views::pairwise) {
    if (a != nullptr && b != nullptr) similarities.push_back(MeasureSimilarity(*a, *b));
  }
  std::ranges::sort(similarities);
  return similarities.empty() ? 0 : similarities[similarities.size() / 4];
}

std::vector<std::vector<Match>> FindMatches(std::span<const ImageSignature* const> signatures,
                                            float min_similarity, ParallelFor& parallel) {
  // An image without near duplicates costs only this many comparisons of detail.
  constexpr int kMaxFailureCount = 6;
  const CandidateSearch search(signatures, parallel);
  std::vector<std::vector<Match>> matches(signatures.size());
  parallel(std::ssize(signatures), [&](Index i, int /*worker*/) {
    if (search.candidates(i).empty()) return;
    const PaddedDetail detail(*signatures[i], 0);
    int failure_count = 0;
    for (const Candidate& candidate : search.candidates(i)) {
      const float similarity = detail.MeasureSimilarity(
          PaddedDetail(*signatures[candidate.index], candidate.orientation));
      if (similarity >= min_similarity) {
        matches[i].push_back({candidate.index, similarity});
      } else if (++failure_count == kMaxFailureCount) {
        break;
      }
    }
    std::ranges::stable_sort(matches[i], std::greater(), &Match::similarity);
  });
  return matches;
}

}  // namespace fcnseg
