#include "predict/refinement.h"

#include <algorithm>
#include <cmath>

#include "base/machine.h"
#include "image/preprocess.h"
#include "kernels/guided_filter.h"
#include "kernels/pixelwise.h"

namespace fcnseg {
namespace {

using kernels::kGuidedColours;
using kernels::Sampling;

constexpr int kSteps = 5;
constexpr float kMessageWeight = 5;  // In logits, when all like pixels agree.
constexpr float kFlatness = 0.001F;
constexpr float kLikely = 0.2F;
constexpr float kLeastProbability = 1e-6F;
constexpr float kMostColour = 3;  // In deviations from the mean.

// The first three channels, or as many as there are.
void TakeColours(const FeatureMap& input, FeatureMap& colours) {
  colours.Reshape(input.size, kGuidedColours);
  float* out = colours.values.data();
  for (Index i = 0; i < input.size.area(); ++i) {
    for (int c = 0; c < kGuidedColours; ++c) {
      const float value = c < input.channels ? input.view().Pixel(i)[c] : 0;
      *out++ = std::min(std::max(value, -kMostColour), kMostColour);
    }
  }
}

void Resize(const FeatureMap& map, Size size, FeatureMap& resized, ParallelFor& parallel) {
  resized.Reshape(size, map.channels);
  kernels::Resample(map.view(), Sampling::Bilinear(map.size, size), resized.view(), parallel);
}

// Calls use(y, probabilities, worker) for each row, and so holds no map of all the classes.
void ForEachRowOf(const ProbabilityMap& map, Size size, ParallelFor& parallel, const auto& use) {
  std::vector<FeatureMap> rows(parallel.workers(), FeatureMap({size.width, 1}, map.classes()));
  parallel(size.height, [&](Index y, int worker) {
    map.Fill({0, static_cast<int>(y), rows[worker].size}, rows[worker].view());
    use(y, rows[worker], worker);
  });
}

// Whether the fit of channel `first` is above all the others', for any colour.
bool LeadsEverywhere(const float* fit, int channels, Index used, int first) {
  const float* offsets = fit + Index{kGuidedColours} * channels;
  for (int c = 0; c < used; ++c) {
    float lead = offsets[first] - offsets[c];
    for (const float* slopes = fit; slopes < offsets; slopes += channels) {
      lead -= kMostColour * std::abs(slopes[first] - slopes[c]);
    }
    if (lead < 0) return false;
  }
  return true;
}

}  // namespace

Index Refinement::FloatsPerPixel(int classes) {
  // The evidence, the messages, and two more maps on the grid.
  return 5 * RoundUp<Index>(classes, kernels::kGuidedChannelStep) / 2;
}

void Refinement::Solve(const ProbabilityMap& network, const FeatureMap& input,
                       const Picture& image) {
  const Size working = input.size;
  const Size grid = Scaled(working, 0.5);
  image_ = &image;
  classes_ = network.classes();
  from_working_ = Sampling::Bilinear(working, SizeOf(image));
  from_grid_ = Sampling::Bilinear(grid, SizeOf(image));
  FindLikelyClasses(network, working);
  RequireMemoryFor(working.area() * FloatsPerPixel(static_cast<int>(likely_.size())), working);
  GatherLikelyClasses(network, working);
  Resize(evidence_, grid, beliefs_, parallel_);
  prior_ = beliefs_;
  for (FeatureMap* map : {&evidence_, &prior_}) {
    kernels::Logarithms(map->view(), kLeastProbability, std::ssize(likely_), parallel_);
  }

  FeatureMap small;
  FeatureMap colours;
  Resize(input, grid, small, parallel_);
  TakeColours(small, colours);
  const kernels::GuidedFilter filter(std::move(colours), kFlatness, parallel_);
  filter.Fit(beliefs_, messages_, parallel_);
  for (int step = 1; step < kSteps; ++step) {
    kernels::AddFits(prior_.view(), messages_.view(), filter.colours().view(), kMessageWeight,
                     beliefs_.view(), parallel_);
    kernels::Softmax(beliefs_.view(), parallel_);
    filter.Fit(beliefs_, messages_, parallel_);
  }
  FindFavourites();
}

// Those that win or reach kLikely somewhere.
void Refinement::FindLikelyClasses(const ProbabilityMap& network, Size working) {
  winners_.Reshape(working, 1);
  FeatureMap most({working.width, parallel_.workers()}, classes_);  // Each worker's, by column.
  ForEachRowOf(network, working, parallel_, [&](Index y, const FeatureMap& row, int worker) {
    SerialFor serial;
    kernels::Argmax(row.view(), {winners_.At(0, y), row.size}, serial);
    float* greatest = most.At(0, worker);
    for (const float value : row.values) {
      *greatest = std::max(*greatest, value);
      ++greatest;
    }
    for (int x = 0; x < working.width; ++x) most.At(x, worker)[*winners_.At(x, y)] = 1;
  });
  likely_.clear();
  for (int c = 0; c < classes_; ++c) {
    Index i = 0;
    while (i < most.size.area() && most.view().Pixel(i)[c] < kLikely) ++i;
    if (i < most.size.area()) likely_.push_back(static_cast<Label>(c));
  }
}

void Refinement::GatherLikelyClasses(const ProbabilityMap& network, Size working) {
  evidence_.Reshape(working,
                    RoundUp(static_cast<int>(likely_.size()), kernels::kGuidedChannelStep));
  ForEachRowOf(network, working, parallel_, [&](Index y, const FeatureMap& row, int /*worker*/) {
    std::fill(evidence_.At(0, y), evidence_.At(0, y + 1), 0.0F);
    for (int x = 0; x < working.width; ++x) {
      for (float* out = evidence_.At(x, y); const Label c : likely_) *out++ = row.At(x, 0)[c];
    }
  });
}

void Refinement::FindFavourites() {
  favourites_.Reshape(beliefs_.size, 1);
  kernels::Argmax(beliefs_.view(), favourites_.view(), parallel_);
  parallel_(beliefs_.size.height, [&](Index y, int /*worker*/) {
    for (int x = 0; x < beliefs_.size.width; ++x) {
      Label& best = *favourites_.At(x, y);
      const bool sure =
          best < likely_.size() &&
          LeadsEverywhere(messages_.At(x, y), beliefs_.channels, std::ssize(likely_), best);
      best = sure ? likely_[best] : kIgnoreLabel;
    }
  });
}

void Refinement::Fill(Rect rect, FeatureView probabilities) const {
  thread_local FeatureMap input;
  thread_local FeatureMap colours;
  thread_local FeatureMap scores;
  thread_local FeatureMap fits;
  input.Reshape(rect.size, static_cast<int>(preprocessing_.channel_order.size()));
  std::visit(
      [&]<typename T>(const Raster<T>& image) {
        Normalise<T>(Cut(image, rect).view(), preprocessing_, input.view());
      },
      *image_);
  TakeColours(input, colours);

  SerialFor serial;
  const auto sample = [&](const FeatureMap& map, const Sampling& sampling, FeatureMap& out) {
    out.Reshape(rect.size, map.channels);
    kernels::Resample(map.view(), sampling.Cropped(rect.size, rect.left, rect.top), out.view(),
                      serial);
  };
  sample(evidence_, from_working_, scores);
  sample(messages_, from_grid_, fits);
  kernels::AddFits(scores.view(), fits.view(), colours.view(), kMessageWeight, scores.view(),
                   serial);
  kernels::Softmax(scores.view(), serial);
  std::fill_n(probabilities.data, rect.size.area() * classes_, 0.0F);
  for (Index i = 0; i < rect.size.area(); ++i) {
    const float* belief = scores.view().Pixel(i);
    for (const Label c : likely_) probabilities.Pixel(i)[c] = *belief++;
  }
}

Label Refinement::SureWinner(Rect rect) const {
  const Label favourite = SharedLabel(favourites_, from_grid_, rect);
  return favourite != kIgnoreLabel && favourite == SharedLabel(winners_, from_working_, rect)
             ? favourite
             : kIgnoreLabel;
}

}  // namespace fcnseg
