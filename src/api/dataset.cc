#include "fcnseg/dataset.h"

#include <algorithm>

#include "base/text.h"
#include "base/thread_pool.h"
#include "data/dataset.h"
#include "data/dataset_yaml.h"
#include "data/preview.h"
#include "data/synthetic.h"
#include "image/photo.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

void RequireSafePreview(const fs::path& file, const CheckOptions& options) {
  const std::string extension = Lowercase(file.extension().string());
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg") {
    throw OptionError({file, "is not the name of a picture", "End it in .png or .jpg."});
  }
  // A YAML file's own folder may be any folder, if it names its images.
  const Description data = Describe(options.data);
  std::vector<fs::path> folders;
  if (data.folders) folders = {data.folders->images, data.folders->masks};
  for (const auto& [name, split] : data.splits) {
    if (split.folders) folders.insert(folders.end(), {split.folders->images, split.folders->masks});
  }
  if (folders.empty() || fs::is_directory(options.data)) folders.push_back(data.root);
  const auto real = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); };
  if (std::ranges::any_of(
          folders, [&](const fs::path& folder) { return IsWithin(real(file), real(folder)); })) {
    throw OptionError({file, "is inside the data's folder, which is never written to",
                       "Give --preview a file outside it."});
  }
  if (fs::exists(file) && !options.overwrite) {
    throw Error(
        {file, "already exists", "Give --preview a new file, or add --overwrite to replace it."});
  }
}

std::vector<SizeSummary> SizesOf(std::span<const Example> examples) {
  std::map<Size, int> counts;
  for (const Example& example : examples) ++counts[example.size];
  std::vector<SizeSummary> sizes;
  sizes.reserve(counts.size());
  for (const auto& [size, images] : counts) sizes.push_back({size, images});
  std::ranges::stable_sort(sizes, std::greater(), &SizeSummary::images);
  return sizes;
}

}  // namespace

DatasetReport CheckDataset(const CheckOptions& options, Observer& observer) {
  if (options.preview) RequireSafePreview(*options.preview, options);
  ThreadPool pool(options.threads);
  const Dataset dataset =
      OpenDataset(options.data, pool, observer, options.only, Fingerprints::kOnlyOfCopies);
  DatasetReport report{.layout = dataset.layout,
                       .image_format = ToString(dataset.format),
                       .sizes = SizesOf(dataset.examples),
                       .ignored_pixels = dataset.pixels.ignored,
                       .errors = dataset.findings.errors,
                       .warnings = dataset.findings.warnings};
  for (const Example& example : dataset.examples) ++report.splits[example.files.split];
  for (int i = 0; i < dataset.labels.size(); ++i) {
    const LabelClass& entry = dataset.labels.classes[i];
    report.classes.push_back(
        {entry.name, ToString(entry.values), dataset.pixels.classes[i], dataset.pixels.images[i]});
  }
  if (options.preview && !report.classes.empty()) {
    WritePreview(dataset, *options.preview,
                 options.overwrite ? IfExists::kReplace : IfExists::kFail, pool);
    observer.Note("Preview: " + options.preview->string());
  }
  return report;
}

void GenerateDataset(const fs::path& folder, int pairs, std::uint64_t seed) {
  WriteShapesDataset(folder, pairs, seed);
}

}  // namespace fcnseg
