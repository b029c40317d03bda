#include "predict/result_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "image/overlay.h"
#include "predict/geojson_file.h"
#include "predict/labelme_file.h"
#include "predict/object_files.h"

namespace fcnseg {

namespace fs = std::filesystem;

namespace {

// RGBA that is transparent where there is no label.
Image AddValidityAlpha(const Image& rgb, const LabelMap& labels) {
  Image rgba(rgb.size, 4);
  for (Index i = 0; i < rgb.size.area(); ++i) {
    if (labels.values[i] == kIgnoreLabel) continue;
    *std::copy_n(rgb.view().Pixel(i), 3, rgba.view().Pixel(i)) = 255;
  }
  return rgba;
}

}  // namespace

ResultWriter::ResultWriter(const Job& job, const PredictOptions& options, const Painter& painter,
                           ImageFacts facts)
    : job_(job), options_(options), painter_(painter), facts_(std::move(facts)) {
  CreateFolder(job.mask.parent_path());
  const auto open = [&](std::optional<ImageWriter>& writer, const fs::path& path,
                        ImageStyle style) {
    style.georeference = facts_.georeference;
    if (!path.empty()) writer.emplace(path, facts_.size, std::move(style));
  };
  open(mask_, job.mask, painter.MaskStyle(facts_.tags, facts_.gaps));
  open(overlay_, job.overlay, {});
  open(cutout_, job.cutout, {});
  open(confidence_, job.confidence, {.no_data = 0});
  const Outputs& outputs = options.outputs;
  if (outputs.probabilities) {
    probabilities_.emplace(job.probabilities, facts_.size, std::ssize(painter.names()));
  }
  if (outputs.measure || outputs.labelme || outputs.geojson) finder_.emplace();
}

void ResultWriter::AddProbabilities(Rect rect, const FeatureMap& block) {
  if (probabilities_) probabilities_->Add(rect, block);
}

void ResultWriter::Add(Strip strip, Image shown) {
  if (finder_) finder_->Add(strip.labels);
  if (confidence_) confidence_->Append(Painter::Confidence(strip.confidence, strip.labels));
  if (cutout_) cutout_->Append(painter_.Cutout(shown, strip.labels));
  if (overlay_) {
    Image overlay = Overlay(std::move(shown), strip.labels, painter_.colours());
    if (job_.raster && facts_.gaps) overlay = AddValidityAlpha(overlay, strip.labels);
    overlay_->Append(std::move(overlay));
  }
  if (mask_) mask_->Append(painter_.Mask(std::move(strip.labels), facts_.gaps));
}

TableRows ResultWriter::Finish() {
  const IfExists if_exists = options_.overwrite ? IfExists::kReplace : IfExists::kFailIfDifferent;
  TableRows rows = WriteObjects(if_exists);
  if (probabilities_) probabilities_->Commit(if_exists);
  for (std::optional<ImageWriter>* writer : {&overlay_, &cutout_, &confidence_, &mask_}) {
    if (*writer) (*writer)->Commit(if_exists);
  }
  return rows;
}

TableRows ResultWriter::WriteObjects(IfExists if_exists) {
  if (!finder_) return {};
  const Outputs& outputs = options_.outputs;
  const ObjectList objects{finder_->Finish(), facts_.size,       facts_.georeference,
                           painter_.names(),  painter_.chosen(), outputs.min_pixels};
  if (outputs.labelme) {
    if (options_.overwrite) RejectEditedDraft(job_.labelme);
    const fs::path folder =
        fs::relative(fs::absolute(job_.image).parent_path(), job_.labelme.parent_path());
    const fs::path image = (folder / job_.image.filename()).lexically_normal();
    WriteFile(job_.labelme, FormatLabelMeDraft(objects, painter_.table(), image, outputs.simplify),
              if_exists);
  }
  if (outputs.geojson) {
    AtomicFile file(job_.geojson);
    WriteGeoJson(objects, outputs.wgs84, file);
    file.Commit(if_exists);
  }
  if (!outputs.measure) return {};
  std::string image = job_.image.string();
  if (job_.page.number > 0) image += fmt::format(" page {}", job_.page.number);
  return {AreaRows(image, objects), ObjectRows(image, objects)};
}

}  // namespace fcnseg
