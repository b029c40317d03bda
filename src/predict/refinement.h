#pragma once

#include <vector>

#include "predict/probability_map.h"
#include "schema/preprocessing.h"

namespace fcnseg {

// A conditional random field, solved by mean-field steps whose messages are a guided filter: each
// pixel leans towards the classes that pixels of its colour have nearby. The steps run on a grid of
// half the network's size, and the last message is applied to the image's own colours.
class Refinement final : public ProbabilityMap {
 public:
  // What it takes for each of the network's pixels, at most.
  [[nodiscard]] static Index FloatsPerPixel(int classes);

  // Both must outlive it.
  Refinement(const Preprocessing& preprocessing, ParallelFor& parallel)
      : preprocessing_(preprocessing), parallel_(parallel) {}

  // Starts afresh, in the memory of the last image. `input` is the image preprocessed at the
  // working size, which `network` has too. `image` must last while the result is read.
  void Solve(const ProbabilityMap& network, const FeatureMap& input, const Picture& image);

  [[nodiscard]] int classes() const override { return classes_; }
  void Fill(Rect rect, FeatureView probabilities) const override;
  [[nodiscard]] Label SureWinner(Rect rect) const override;

 private:
  void FindLikelyClasses(const ProbabilityMap& network, Size working);
  // Leaves the likely classes' probabilities in `evidence_`.
  void GatherLikelyClasses(const ProbabilityMap& network, Size working);
  void FindFavourites();

  const Preprocessing& preprocessing_;
  ParallelFor& parallel_;
  const Picture* image_ = nullptr;
  int classes_ = 0;
  std::vector<Label> likely_;  // The channels of the maps below. Other classes get no probability.

  FeatureMap evidence_;  // The logarithms of the network's probabilities.
  LabelMap winners_;     // The network's best classes.
  kernels::Sampling from_working_;

  FeatureMap prior_;  // The evidence, on the grid.
  FeatureMap beliefs_;
  FeatureMap messages_;  // As functions of colour.
  LabelMap favourites_;  // The class that a message favours whatever the colour, if any.
  kernels::Sampling from_grid_;
};

}  // namespace fcnseg
