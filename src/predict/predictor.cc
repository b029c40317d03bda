#include "predict/predictor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/machine.h"
#include "base/prefetcher.h"
#include "fcnseg/error.h"
#include "image/preprocess.h"
#include "image/tiff_raster.h"
#include "kernels/pixelwise.h"
#include "predict/sliding.h"
#include "predict/views.h"

namespace fcnseg {
namespace {

Rect RowsOf(const TileGrid& grid, Index row) {
  const TileSpan& span = grid.rows[row];
  return {0, span.begin, {grid.size.width, span.end - span.begin}};
}

void FindConfidence(const FeatureMap& probabilities, const LabelMap& labels, FeatureMap& out) {
  out.Reshape(labels.size, 1);
  for (Index i = 0; i < labels.size.area(); ++i) {
    out.values[i] = probabilities.view().Pixel(i)[labels.values[i]];
  }
}

// The bytes above which an image is tiled. Tiles change the result of a head that pools globally,
// so there the machine's memory has no say, and neither has a lower --memory, unless --window
// already fixes what is pooled.
double GetMemoryBudget(const Inference& inference, bool pools_globally) {
  const double requested = inference.memory_mb * 1e6;
  if (!pools_globally) return std::min(requested, static_cast<double>(MemoryLimitBytes()) / 2);
  return inference.window ? requested : std::max(requested, Inference().memory_mb * 1e6);
}

void CheckMemoryForPooling(const Inference& inference, Size size, double required_bytes) {
  const double limit = std::min(inference.memory_mb * 1e6, static_cast<double>(MemoryLimitBytes()));
  if (required_bytes <= limit) return;
  throw Error(
      {.cause = fmt::format("needs {:.0f} MB at {}, over the limit of {:.0f} MB, and smaller "
                            "tiles would change the result of a head that pools globally",
                            required_bytes / 1e6, ToString(size), limit / 1e6),
       .remedy =
           "Allow more --memory if the machine has it, or give a lower --memory with --window "
           "WxH, such as the training crop, to pool over windows of that size."});
}

}  // namespace

Predictor::Predictor(Executor& executor, ParallelFor& parallel, Preprocessing preprocessing,
                     int classes, Inference inference, std::optional<Footprint> footprint)
    : executor_(executor),
      parallel_(parallel),
      preprocessing_(std::move(preprocessing)),
      classes_(classes),
      inference_(std::move(inference)),
      footprint_(footprint),
      mean_(classes, parallel) {
  CheckInference(inference_);
}

Predictor::Plan Predictor::MakePlan(Size image, const WorkingResolution& resolution,
                                    double band_bytes) const {
  const Size working = ViewSize(inference_, resolution, image);
  // Another project's scores are reproduced only by seeing what it saw.
  if (!footprint_ || inference_.memory_mb == 0 || inference_.protocol != Protocol::kFcnseg) {
    return {resolution, OneTile(image, working)};
  }
  const double budget = GetMemoryBudget(inference_, footprint_->pools_globally);
  const double zoom = std::ranges::max(inference_.scales);
  const double scores = (HasOneView(inference_) ? 1.0 : 2.0) * classes_ * sizeof(float);
  const double bytes_per_pixel =
      zoom * zoom * (scores + (inference_.window ? 0 : footprint_->bytes_per_pixel)) +
      (inference_.refine ? static_cast<double>(sizeof(float) * Refinement::FloatsPerPixel(classes_))
                         : 0);
  const double bands = std::max(band_bytes * static_cast<double>(image.area()) / (budget / 8), 1.0);
  const double whole_bytes = bytes_per_pixel * static_cast<double>(working.area());
  const bool is_whole = bands == 1 && whole_bytes <= budget;
  if (footprint_->pools_globally) {
    CheckMemoryForPooling(inference_, working,
                          is_whole ? whole_bytes : std::min(whole_bytes, budget / 5));
  }
  if (is_whole) return {resolution, OneTile(image, working)};
  return {resolution, PlanTiles(image, working, *footprint_, budget / 5 / bytes_per_pixel,
                                working.height / bands)};
}

bool Predictor::IsPlain(const Plan& plan) const {
  return plan.grid.single() && HasOneView(inference_) && !inference_.window && !inference_.refine;
}

WorkingResolution Predictor::RasterResolution() const {
  const WorkingResolution& resolution = preprocessing_.resolution;
  if (resolution.rule == WorkingResolution::Rule::kScale) return resolution;
  const double side = resolution.For({kRasterWindowSide, kRasterWindowSide}).width;
  return {.value = side / kRasterWindowSide};
}

Predictor::Context Predictor::ContextOfWindows() const {
  if (!footprint_ || inference_.size || inference_.protocol != Protocol::kFcnseg) return {};
  const auto in_raster = [scale = RasterResolution().value](int length) {
    return static_cast<int>(std::clamp<double>(std::round(length / scale), 1, kRasterWindowSide));
  };
  return {in_raster(footprint_->margin), in_raster(footprint_->stride)};
}

void Predictor::Predict(const Picture& image, LabelMap& labels) {
  const Plan plan = MakePlan(SizeOf(image), preprocessing_.resolution);
  if (IsPlain(plan)) return PredictPlainly(plan, image, labels);
  labels = PredictWhole(plan, image, {}).labels;
}

Strip Predictor::Predict(const Picture& image, const Extras& extras) {
  return PredictWhole(MakePlan(SizeOf(image), preprocessing_.resolution), image, extras);
}

LabelMap Predictor::PredictPart(const Picture& part, const Extras& extras) {
  return PredictWhole(MakePlan(SizeOf(part), RasterResolution()), part, extras).labels;
}

void Predictor::PredictPlainly(const Plan& plan, const Picture& image, LabelMap& labels) {
  ScaleSeries(image, inference_.protocol, preprocessing_)
      .Next(ViewSize(inference_, plan.resolution, SizeOf(image), inference_.scales[0]), input_);
  labels.Reshape(SizeOf(image), 1);
  executor_.Labels(input_.view(), labels.view());
}

Strip Predictor::PredictWhole(const Plan& plan, const Picture& image, const Extras& extras) {
  const Size size = SizeOf(image);
  Strip whole;
  if (IsPlain(plan) && !extras.confidence && !extras.probabilities) {
    PredictPlainly(plan, image, whole.labels);
    return whole;
  }
  Picture rows;
  const auto band = [&](Index row) -> const Picture& {
    return plan.grid.rows.size() == 1 ? image : rows = Cut(image, RowsOf(plan.grid, row));
  };
  StripCutter strips(size, size.height, [&](Strip strip) { whole = std::move(strip); });
  PredictTiles(plan, band, extras, strips);
  return whole;
}

void Predictor::PredictRaster(Size size, const std::function<Picture(Rect)>& read,
                              const Extras& extras, StripCutter& strips) {
  const Plan plan = MakePlan(size, RasterResolution(), format().channels * (format().wide ? 4 : 1));
  Prefetcher<Picture> bands(std::ssize(plan.grid.rows), 1,
                            [&](Index row) { return read(RowsOf(plan.grid, row)); });
  Picture rows;
  const auto band = [&](Index /*row*/) -> const Picture& {
    rows = Picture();
    return rows = bands.Next();
  };
  PredictTiles(plan, band, extras, strips);
}

void Predictor::PredictTiles(const Plan& plan, const std::function<const Picture&(Index)>& band,
                             const Extras& extras, StripCutter& strips) {
  const TileGrid& grid = plan.grid;
  has_tiled_ = has_tiled_ || !grid.single();
  TileBlender blender(grid.size.width, classes_);
  const auto tiles = static_cast<double>(grid.rows.size() * grid.columns.size());
  double done = 0;
  for (Index r = 0; r < std::ssize(grid.rows); ++r) {
    const TileSpan& row = grid.rows[r];
    const Picture& rows = band(r);
    for (const TileSpan& column : grid.columns) {
      const auto size_at = [&](double scale) {
        return grid.single() ? ViewSize(inference_, plan.resolution, grid.size, scale)
                             : Scaled({column.working_length, row.working_length}, scale);
      };
      const Rect rect{column.begin, 0, {column.end - column.begin, row.end - row.begin}};
      const Picture cut = grid.columns.size() == 1 ? Picture() : Cut(rows, rect);
      const Picture& tile = grid.columns.size() == 1 ? rows : cut;
      RunViews(tile, size_at);
      const ProbabilityMap* map = &mean_;
      if (inference_.refine) {
        if (input_.size != size_at(1)) Preprocess(tile, size_at(1), preprocessing_, input_);
        refinement_.Solve(mean_, input_, tile);
        map = &refinement_;
      }
      Emit(blender, blender.Begin(column, row, *map), extras, strips);
      blender.Finish(parallel_);
      if (++done < tiles && extras.progress) extras.progress(done / tiles);
    }
  }
}

void Predictor::RunViews(const Picture& tile, const std::function<Size(double)>& size_at) {
  const std::vector<Flip> flips = FlipsOf(inference_);
  std::vector<Size> sizes;
  for (const double scale : inference_.scales)
    sizes.insert(sizes.end(), flips.size(), size_at(scale));
  mean_.Reset(inference_.refine ? size_at(1) : SizeOf(tile), sizes);

  ScaleSeries series(tile, inference_.protocol, preprocessing_);
  for (const double scale : inference_.scales) {
    series.Next(size_at(scale), input_);
    for (const Flip flip : flips) {
      mean_.Add(input_.size, [&](FeatureView logits) {
        flip.Apply(input_.view());
        if (const auto& window = inference_.window) {
          SlideWindows(executor_, input_, *window, inference_.stride.value_or(UsualStride(*window)),
                       logits);
        } else {
          executor_.Logits(input_.view(), logits);
        }
        flip.Apply(input_.view());
        flip.Apply(logits);
      });
    }
  }
}

void Predictor::Emit(const ProbabilityMap& map, Rect rect, const Extras& extras,
                     StripCutter& strips) {
  constexpr Index kValuesPerBlock = 1 << 20;
  const bool only_labels = !extras.confidence && !extras.probabilities;
  const Index row_values = Index{rect.size.width} * (only_labels ? 1 : classes_);
  const auto rows = static_cast<int>(CeilDiv(kValuesPerBlock, row_values));
  LabelMap labels;
  FeatureMap probabilities;
  FeatureMap confidence;
  for (int top = rect.top; top < rect.bottom(); top += rows) {
    const Rect block = Intersection({rect.left, top, {rect.size.width, rows}}, rect);
    if (only_labels) {
      map.ReadLabels(block, labels, parallel_);
    } else {
      map.Read(block, probabilities, parallel_);
      labels.Reshape(block.size, 1);
      kernels::Argmax(probabilities.view(), labels.view(), parallel_);
      if (extras.confidence) FindConfidence(probabilities, labels, confidence);
      if (extras.probabilities) extras.probabilities(block, probabilities);
    }
    strips.Add(block, labels, confidence);
  }
}

std::string Predictor::Describe() const {
  return DescribeViews(inference_, preprocessing_.resolution) +
         (has_tiled_ ? ", on tiles of the largest images" : "");
}

}  // namespace fcnseg
