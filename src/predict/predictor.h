#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/parallel_for.h"
#include "base/rect.h"
#include "fcnseg/inference.h"
#include "graph/executor.h"
#include "predict/refinement.h"
#include "predict/strips.h"
#include "predict/tiling.h"
#include "predict/view_mean.h"
#include "schema/preprocessing.h"

namespace fcnseg {

// What is wanted besides labels.
struct Extras {
  bool confidence = false;
  // Gets blocks that cover the image once.
  std::function<void(Rect, const FeatureMap&)> probabilities;
  std::function<void(double)> progress;  // Gets the share that is done, between tiles.
};

// From an image to results of the image's size. Not for use by several threads at once.
class Predictor {
 public:
  // Without a footprint it never tiles. Throws OptionError if the inference is out of range.
  Predictor(Executor& executor, ParallelFor& parallel, Preprocessing preprocessing, int classes,
            Inference inference = {}, std::optional<Footprint> footprint = {});
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;

  // What images must be.
  [[nodiscard]] PixelFormat format() const { return preprocessing_.format(); }
  [[nodiscard]] const Preprocessing& preprocessing() const { return preprocessing_; }
  [[nodiscard]] const Inference& inference() const { return inference_; }

  // Reshapes `labels`.
  void Predict(const Picture& image, LabelMap& labels);

  // The whole image, as one strip.
  [[nodiscard]] Strip Predict(const Picture& image, const Extras& extras);

  // For a big raster, of which `read` gives whole rows on another thread. The working resolution
  // applies to its windows, as it does in training.
  void PredictRaster(Size size, const std::function<Picture(Rect)>& read, const Extras& extras,
                     StripCutter& strips);

  // How far around a window of a big raster PredictPart should see, and at multiples of what that
  // view should start, to agree with PredictRaster. In the raster's pixels.
  struct Context {
    int margin = 0;
    int step = 1;
  };
  [[nodiscard]] Context ContextOfWindows() const;
  // For a part of a big raster.
  [[nodiscard]] LabelMap PredictPart(const Picture& part, const Extras& extras);

  // The size, the views and whether any image so far was tiled, in words.
  [[nodiscard]] std::string Describe() const;

 private:
  // How one image is predicted.
  struct Plan {
    WorkingResolution resolution;
    TileGrid grid;
  };
  // `band_bytes` is what each pixel under a row of tiles costs, if the image is not in memory.
  [[nodiscard]] Plan MakePlan(Size image, const WorkingResolution& resolution,
                              double band_bytes = 0) const;
  // Whether the executor's own labels are the answer.
  [[nodiscard]] bool IsPlain(const Plan& plan) const;
  [[nodiscard]] WorkingResolution RasterResolution() const;
  void PredictPlainly(const Plan& plan, const Picture& image, LabelMap& labels);
  [[nodiscard]] Strip PredictWhole(const Plan& plan, const Picture& image, const Extras& extras);
  // `band(row)` gives the image's rows under each row of tiles in turn.
  void PredictTiles(const Plan& plan, const std::function<const Picture&(Index)>& band,
                    const Extras& extras, StripCutter& strips);
  // Leaves their mean in `mean_`.
  void RunViews(const Picture& tile, const std::function<Size(double)>& size_at);
  void Emit(const ProbabilityMap& map, Rect rect, const Extras& extras, StripCutter& strips);

  Executor& executor_;
  ParallelFor& parallel_;
  Preprocessing preprocessing_;
  int classes_;
  Inference inference_;
  std::optional<Footprint> footprint_;
  bool has_tiled_ = false;
  FeatureMap input_;
  ViewMean mean_;
  Refinement refinement_{preprocessing_, parallel_};
};

}  // namespace fcnseg
