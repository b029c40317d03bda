#pragma once

#include "base/parallel_for.h"
#include "base/raster.h"

// The guided filter of He, Sun and Tang (2010): over the square around each pixel, a map's values
// are fitted as a linear function of colour, and the fits that cover a pixel are averaged.
namespace fcnseg::kernels {

inline constexpr int kGuidedRadius = 5;
inline constexpr int kGuidedColours = 3;
// A fit is a slope for each colour and then an offset. A pixel holds all channels of each in turn.
inline constexpr int kGuidedTerms = kGuidedColours + 1;
// The filtered maps have a multiple of this many channels.
inline constexpr int kGuidedChannelStep = 8;

// What is known of one guide, for any number of maps of its size.
class GuidedFilter {
 public:
  // A variance of colour below `flatness` is not taken for an edge.
  GuidedFilter(FeatureMap colours, float flatness, ParallelFor& parallel);

  [[nodiscard]] const FeatureMap& colours() const { return colours_; }

  // Reshapes `fits`.
  void Fit(const FeatureMap& values, FeatureMap& fits, ParallelFor& parallel) const;

 private:
  FeatureMap colours_;
  FeatureMap squares_;  // The mean colour of each square, and its inverted covariance.
};

// sums = base + weight * (the fits' value for the colours). `sums` may be the memory of `base`.
void AddFits(ConstFeatureView base, ConstFeatureView fits, ConstFeatureView colours, float weight,
             FeatureView sums, ParallelFor& parallel);

}  // namespace fcnseg::kernels
