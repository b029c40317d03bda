#pragma once

#include <span>
#include <vector>

#include "base/parallel_for.h"
#include "image/signature.h"

// Compares images by their signatures. Unrelated images have a similarity of about 0.1, and copies
// of about 1.
namespace fcnseg {

// Consecutive frames of a street scene at 1 Hz have about 0.45. Among 60,000 pairs of unrelated
// photos, the highest value was 0.37.
inline constexpr float kNearDuplicateSimilarity = 0.4F;
inline constexpr float kCopySimilarity = 0.9F;

// The correlation of the detail maps, at the best shift of up to a tenth of the image.
[[nodiscard]] float MeasureSimilarity(const ImageSignature& a, const ImageSignature& b);

// What unrelated images of a set have in common: the lower quartile of the similarity over a sample
// of pairs. `signatures` must be in random order. Null ones are skipped.
[[nodiscard]] float MeasureBaseline(std::span<const ImageSignature* const> signatures);

struct Match {
  int index = 0;
  float similarity = 0;
};

// For each signature, the others with at least `min_similarity` under any flip or quarter turn,
// from the most similar. The search takes O(n log n) time and is approximate: it returns a bounded
// number of matches, and among thousands of images may miss weak ones. A null signature has none.
[[nodiscard]] std::vector<std::vector<Match>> FindMatches(
    std::span<const ImageSignature* const> signatures, float min_similarity, ParallelFor& parallel);

}  // namespace fcnseg
