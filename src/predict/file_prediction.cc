#include "predict/file_prediction.h"

#include <future>
#include <memory>
#include <utility>

#include "base/fork_guard.h"
#include "base/prefetcher.h"
#include "base/progress.h"
#include "geo/coordinates.h"
#include "image/geo_metadata.h"
#include "image/photo.h"
#include "image/tiff_raster.h"
#include "predict/geojson_file.h"
#include "predict/mask_tags.h"
#include "predict/measurement_tables.h"
#include "predict/result_writer.h"

namespace fcnseg {
namespace {

// A job whose files are open.
struct OpenJob {
  Picture image;  // For a big raster, only a sample of its rows.
  Image valid;    // Empty for a big raster, and if all pixels have data.
  std::optional<TiffRaster> big_raster;
  std::string warning;
  std::unique_ptr<ResultWriter> writer;
};

std::string GetGeoJsonWarning(const Georeference& georeference) {
  if (georeference.empty()) return "";
  if (!PixelTransformer(georeference).is_valid()) {
    return "has degenerate georeferencing, so its GeoJSON is in pixels.";
  }
  return georeference.crs.empty() ? "has no CRS, so its GeoJSON names none. Assign one in a GIS."
                                  : "";
}

class FilePrediction {
 public:
  FilePrediction(Predictor& predictor, const LabelTable& labels, const TrainingRecord& training,
                 const PredictOptions& options, Observer& observer)
      : predictor_(predictor),
        training_(training),
        options_(options),
        observer_(observer),
        painter_(labels, options.outputs),
        description_(DescribeLabels(labels)),
        jobs_(PlanJobs(options, report_.failed, observer)),
        progress_(observer, "Predicting", std::ssize(jobs_)) {}

  PredictReport Run() && {
    if (options_.outputs.measure) tables_.emplace(options_, jobs_);
    if (jobs_.empty()) return std::move(report_);
    CreateFolder(options_.out);
    Prefetcher<OpenJob> opened(std::ssize(jobs_), 2, [this](Index i) { return Open(jobs_[i]); });
    for (const Job& job : jobs_) {
      Attempt(job, [&] { Predict(job, opened.Next()); });
      AddTableRows();
      progress_.FinishItem();
    }
    FinishWriting();
    AddTableRows();
    if (tables_) tables_->Commit();
    return std::move(report_);
  }

 private:
  // Runs `work`, and records its failure against the job's image unless it names another file.
  template <typename Work>
  void Attempt(const Job& job, const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      report_.failed.push_back(error.problem());
      if (error.problem().file.empty()) report_.failed.back().file = job.image;
    }
  }

  [[nodiscard]] AlphaMode GetAlphaMode() const {
    return predictor_.format().channels == 4 ? AlphaMode::kBand : AlphaMode::kDetect;
  }

  [[nodiscard]] OpenJob Open(const Job& job) const {
    OpenJob open;
    if (job.big) open.big_raster.emplace(job.image, job.page);
    Photo photo = job.big ? open.big_raster->ReadSample(GetAlphaMode())
                          : ReadPhoto(job.image, job.page, GetAlphaMode());
    if (job.raster && photo.orientation != 1) {
      throw Error({job.image,
                   "has both georeferencing and an orientation tag, which GIS tools ignore",
                   "Copy it with gdal_translate, which leaves the tag out."});
    }
    ImageFacts facts{.size = job.big ? open.big_raster->size() : SizeOf(photo.pixels)};
    if (job.raster) facts.georeference = ReadGeoreference(job.image, job.page);
    if (options_.outputs.wgs84) RequireWgs84Transform(facts.georeference);
    if (options_.outputs.geojson && !options_.outputs.wgs84) {
      open.warning = GetGeoJsonWarning(facts.georeference);
    }
    Validity validity = std::exchange(photo.validity, {});
    facts.gaps = job.raster ? validity.is_declared : !validity.valid.values.empty();
    MaskTags tags{description_};
    if (job.big) {
      open.image = std::move(photo.pixels);
    } else {
      tags.picture = photo.fingerprint;
      open.image = Conform(std::move(photo), predictor_.format());
    }
    // Before the fill, whose values are always in range.
    CheckSampleRange(open.image, predictor_.preprocessing());
    FillInvalid(open.image, validity, predictor_.preprocessing());
    open.valid = std::move(validity.valid);
    facts.tags = ToText(tags, training_);
    open.writer = std::make_unique<ResultWriter>(job, options_, painter_, std::move(facts));
    return open;
  }

  void Predict(const Job& job, OpenJob open) {
    Extras extras{.confidence = options_.outputs.confidence,
                  .progress = [this](double share) { progress_.ReachShare(share); }};
    if (options_.outputs.probabilities) {
      extras.probabilities = std::bind_front(&ResultWriter::AddProbabilities, open.writer.get());
    }
    if (!open.warning.empty()) observer_.Warn(job.image.string() + " " + open.warning);
    Strip whole;
    if (open.big_raster) {
      PredictBig(*open.big_raster, open.image, extras, *open.writer);
    } else {
      whole = predictor_.Predict(open.image, extras);
    }
    FinishWriting();
    being_written_ = &job;
    writing_ = std::async(std::launch::async, &FilePrediction::Write, this, std::move(open),
                          std::move(whole));
  }

  void PredictBig(const TiffRaster& raster, const Picture& sample, const Extras& extras,
                  ResultWriter& writer) {
    const auto read = [&](Rect rows) {
      return ToModelInput(raster.Read(rows, GetAlphaMode()), predictor_.preprocessing(), &sample);
    };
    StripCutter strips(raster.size(), ImageWriter::kTileSide, [&](Strip strip) {
      Image shown;
      if (writer.has_gaps() || writer.shows_image()) {
        Photo photo = raster.Read(strip.rect(), GetAlphaMode());
        if (writer.has_gaps()) IgnoreInvalid(photo.validity.valid, strip.labels);
        if (writer.shows_image()) {
          shown = ForDisplay(Conform(std::move(photo), predictor_.format(), &sample), &sample);
        }
      }
      writer.Add(std::move(strip), std::move(shown));
    });
    predictor_.PredictRaster(raster.size(), read, extras, strips);
  }

  // `whole` is empty for a big raster, whose strips have been added already.
  [[nodiscard]] TableRows Write(OpenJob open, Strip whole) const {
    const ForkGuard fork_guard;
    if (!whole.labels.values.empty()) {
      IgnoreInvalid(open.valid, whole.labels);
      open.writer->Add(std::move(whole),
                       open.writer->shows_image() ? ForDisplay(std::move(open.image)) : Image());
    }
    return open.writer->Finish();
  }

  void FinishWriting() {
    if (!writing_.valid()) return;
    Attempt(*being_written_, [&] {
      pending_rows_.emplace(being_written_, writing_.get());
      report_.written.push_back({being_written_->image, being_written_->mask});
    });
  }

  // Called outside Attempt: a table that cannot be written ends the run.
  void AddTableRows() {
    if (tables_ && pending_rows_) tables_->AddRows(*pending_rows_->first, pending_rows_->second);
    pending_rows_.reset();
  }

  Predictor& predictor_;
  const TrainingRecord& training_;
  const PredictOptions& options_;
  Observer& observer_;
  const Painter painter_;
  const std::string description_;
  PredictReport report_;
  const std::vector<Job> jobs_;
  ProgressCounter progress_;
  std::optional<MeasurementTables> tables_;
  std::optional<std::pair<const Job*, TableRows>> pending_rows_;
  const Job* being_written_ = nullptr;
  std::future<TableRows> writing_;  // Last, so that it waits for its thread before the rest goes.
};

}  // namespace

PredictReport PredictToFiles(Predictor& predictor, const LabelTable& labels,
                             const TrainingRecord& training, const PredictOptions& options,
                             Observer& observer) {
  return FilePrediction(predictor, labels, training, options, observer).Run();
}

}  // namespace fcnseg
