#include "data/sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/problems.h"
#include "data/annotations/annotations.h"
#include "data/annotations/drawing.h"
#include "data/file_stamps.h"
#include "data/mask_files.h"
#include "data/partial_mask.h"
#include "image/geo_metadata.h"
#include "image/orientation.h"
#include "image/tiff_raster.h"

namespace fcnseg {
namespace {

Size Transposed(Size size) { return {size.height, size.width}; }

// A tool that ignores EXIF draws on the picture as stored, which shows in the size.
bool FitsAsStored(Size labelled, const PhotoFacts& photo) {
  const Size size = photo.size;
  return labelled != size && SwapsAxes(photo.orientation) && labelled == Transposed(size);
}

// Among several masks of one image, transparency only means that an object is absent.
PartialMask ReadPairMask(const Pair& pair, Findings* findings = nullptr) {
  if (!pair.more_masks.empty() || !pair.mask_classes.empty()) return {ReadMasks(pair, findings)};
  PartialMask mask = ReadPartialMask(pair.mask, pair.mask_page);
  if (pair.hidden_pixels_are_zero) mask.ConvertInvalidToZero();
  return mask;
}

PartialMask Align(std::optional<PartialMask> partial, const PhotoFacts& photo, const Pair& pair,
                  Findings& findings) {
  const Mask* const mask = partial ? &partial->mask : nullptr;
  const Size size = photo.size;
  Size labelled = partial ? mask->size() : pair.drawing->size;
  if (labelled.area() <= 0) labelled = size;
  const bool turned = partial && mask->orientation != 1;
  const bool as_stored = !turned && FitsAsStored(labelled, photo);
  if (labelled != size && !as_stored) {
    throw Error({pair.mask,
                 fmt::format("is {}{}, but its image {} is {}", partial ? "" : "drawn for ",
                             ToString(labelled), pair.image.string(), ToString(size)),
                 "Export the labels again at their image's size."});
  }
  const bool size_tells = SwapsAxes(photo.orientation) && size.width != size.height;
  if (partial && !turned && photo.orientation != 1 && !size_tells) {
    findings.warnings.push_back(
        {pair.image,
         fmt::format("is stored turned or mirrored (EXIF orientation {})", photo.orientation),
         "Its mask is taken to fit the upright picture. `fcnseg check --preview` shows whether it "
         "does."});
  }
  if (!partial) partial = PartialMask{ToMask(Render(*pair.drawing, labelled))};
  if (as_stored) {
    for (Image* image : {&partial->mask.bytes, &partial->valid}) {
      *image = Upright(std::move(*image), photo.orientation);
    }
  }
  return std::move(*partial);
}

// The windows of one raster follow each other, so each thread keeps its last answer.
const Picture& SampleOfRaster(const Pair& pair) {
  thread_local std::tuple<std::filesystem::path, std::filesystem::file_time_type, int> known;
  thread_local Picture sample;
  const std::tuple asked(pair.image, last_write_time(pair.image), pair.image_page.number);
  if (known != asked) {
    sample = TiffRaster(pair.image, pair.image_page).ReadSample().pixels;
    known = asked;
  }
  return sample;
}

Picture PrepareInput(Photo photo, const Example& example, const Preprocessing& preprocessing) {
  const Pair& pair = example.files;
  const bool narrows_a_window =
      example.format.wide && !preprocessing.wide_samples && pair.image_page.is_window();
  const Picture* whole = narrows_a_window ? &SampleOfRaster(pair) : nullptr;
  return Blaming(pair.image, [&] { return ToModelInput(std::move(photo), preprocessing, whole); });
}

AlphaMode GetAlphaMode(const Example& example) {
  return example.spare_band_is_data ? AlphaMode::kBand : AlphaMode::kDetect;
}

void RequireMasksOnSameGround(const Pair& pair, Size size) {
  if (pair.drawing) return;
  RequireSameGround(pair.image, pair.image_page, pair.mask, pair.mask_page, size);
  for (const auto& [mask, page] : std::views::zip(pair.more_masks, pair.more_mask_pages)) {
    RequireSameGround(pair.image, pair.image_page, mask, page, size);
  }
}

}  // namespace

Photo ReadImage(const Pair& pair) {
  if (pair.image.extension() == ".json") return ToPhoto(DecodeEmbeddedImage(pair.image));
  return ReadPhoto(pair.image, pair.image_page);
}

Photo ReadImage(const Example& example) {
  const Pair& pair = example.files;
  if (!example.spare_band_is_data) return ReadImage(pair);
  return ReadPhoto(pair.image, pair.image_page, AlphaMode::kBand);
}

std::optional<Example> Examine(Pair pair, bool skim, Findings& findings) {
  const std::size_t errors = findings.errors.size();
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      findings.errors.push_back(error.problem());
    }
  };
  const FileStamps stamps = ReadFileStamps(pair);
  PhotoFacts photo;
  std::optional<PartialMask> mask;
  MaskSummary summary;
  bool mask_hides_pixels = false;
  attempt(
      [&] { photo = skim ? SkimPhoto(pair.image, pair.image_page) : FactsOf(ReadImage(pair)); });
  if (!pair.drawing) attempt([&] { mask = ReadPairMask(pair, &findings); });
  if (findings.errors.size() == errors) {
    attempt([&] {
      mask = Align(std::move(mask), photo, pair, findings);
      RequireMasksOnSameGround(pair, photo.size);
      summary = mask->Summarize();
      mask_hides_pixels = !mask->valid.values.empty();
    });
  }
  if (findings.errors.size() > errors) return std::nullopt;
  return Example{.files = std::move(pair),
                 .size = photo.size,
                 .fingerprint = photo.fingerprint,
                 .skimmed = photo.skimmed,
                 .format = photo.format,
                 .sample_range = photo.sample_range,
                 .has_spare_band = photo.has_spare_band,
                 .spare_band_is_data = photo.spare_band_is_data,
                 .has_invalid_pixels = photo.has_invalid_pixels || mask_hides_pixels,
                 .mask_hides_pixels = mask_hides_pixels,
                 .mask = std::move(summary),
                 .signature = std::move(photo.signature),
                 .stamps = stamps};
}

LabeledPhoto ReadLabeledPhoto(const Example& example, const Labeller& labeller) {
  const Pair& pair = example.files;
  Photo photo = ReadImage(example);
  Findings told_before;
  const PartialMask mask = Align(pair.drawing ? std::nullopt : std::optional(ReadPairMask(pair)),
                                 {SizeOf(photo.pixels), photo.orientation}, pair, told_before);
  LabelMap labels = mask.ToLabels(labeller);
  IgnoreInvalid(photo.validity.valid, labels);
  return {std::move(photo), std::move(labels)};
}

LabelMap ReadLabels(const Example& example, const Labeller& labeller) {
  if (example.has_invalid_pixels) return ReadLabeledPhoto(example, labeller).labels;
  const Pair& pair = example.files;
  const Size drawn =
      pair.drawing && pair.drawing->size.area() > 0 ? pair.drawing->size : example.size;
  const Mask mask = pair.drawing ? ToMask(Render(*pair.drawing, drawn)) : ReadPairMask(pair).mask;
  if (mask.size() != example.size) return ReadLabeledPhoto(example, labeller).labels;
  return labeller.Apply(mask);
}

Sample Load(const Example& example, const LabelTable& table, const Preprocessing& preprocessing) {
  auto [photo, labels] =
      ReadUnchanged(example, [&] { return ReadLabeledPhoto(example, Labeller(table)); });
  return {PrepareInput(std::move(photo), example, preprocessing), std::move(labels)};
}

Picture LoadWindow(const Example& example, Rect window, const Preprocessing& preprocessing) {
  Page page = example.files.image_page;
  page.window = window;
  Photo photo = ReadUnchanged(
      example, [&] { return ReadPhoto(example.files.image, page, GetAlphaMode(example)); });
  return PrepareInput(std::move(photo), example, preprocessing);
}

}  // namespace fcnseg
