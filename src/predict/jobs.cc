#include "predict/jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "image/geo_metadata.h"
#include "image/image_files.h"
#include "image/tiff_raster.h"
#include "predict/mask_tags.h"
#include "predict/output_names.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// By the folder below --out that gets their results; still without their outputs.
using JobsByFolder = std::map<fs::path, std::vector<Job>>;

// The path with its folder's links resolved, so that two spellings of one file compare equal.
fs::path Identity(const fs::path& file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path()) / file.filename();
}

bool HasMaskTags(const fs::path& file) try {
  const Page corner{.window = {.size = {1, 1}}};
  return (file.extension() == ".png" || file.extension() == ".tif") &&
         FindMaskTags(Decode(file, corner).tags).has_value();
} catch (const Error&) {
  return false;
}

// Takes out the masks that were predicted for other images of the list, and their side pictures.
void DropEarlierResults(std::vector<fs::path>& images) {
  std::multiset<fs::path> stems;
  for (const fs::path& image : images) stems.insert(image.stem());
  std::set<fs::path> masks;
  std::set<fs::path> predicted;
  for (const fs::path& image : images) {
    if (stems.count(image.stem()) == 1 || !HasMaskTags(image)) continue;
    masks.insert(image);
    predicted.insert(image.stem());
  }
  std::erase_if(images, [&](const fs::path& image) {
    return masks.contains(image) ||
           (IsSidePicture(image) && predicted.contains(image.stem().stem()));
  });
}

class InputLister {
 public:
  InputLister(const PredictOptions& options, std::vector<Problem>& failed, Observer& observer)
      : options_(options), failed_(failed), observer_(observer) {}

  JobsByFolder List() && {
    for (const fs::path& input : options_.inputs) {
      Attempt([&] {
        if (!fs::is_directory(input)) return AddImage(input, "");
        if (AddFolder(input, "", 0) > 0) return;
        throw Error({input, "holds no images",
                     "Give a folder with PNG, JPEG, TIFF, BMP, WebP or GIF files."});
      });
    }
    if (!unread_.empty()) {
      observer_.Warn(
          fmt::format("Passed over {} whose format is not read, such as {}. Convert "
                      "such files to PNG, JPEG or TIFF.",
                      Counted(std::ssize(unread_), "picture"), unread_[0].string()));
    }
    return std::move(jobs_);
  }

 private:
  template <typename Work>
  void Attempt(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      failed_.push_back(error.problem());
    } catch (const fs::filesystem_error& error) {
      failed_.push_back({error.path1(), "cannot be read: " + error.code().message(),
                         "Check the path, its links and its permissions."});
    }
  }

  // Returns how many images it found.
  Index AddFolder(const fs::path& folder, const fs::path& below, int depth) {
    constexpr int kMaxDepth = 32;
    FolderListing listing = ListFolder(folder);
    std::ranges::copy_if(listing.others, std::back_inserter(unread_), HasUnreadImageExtension);
    std::error_code no_results_yet;
    if (fs::equivalent(folder, options_.out / below, no_results_yet)) {
      DropEarlierResults(listing.images);
    }
    for (const fs::path& image : listing.images) Attempt([&] { AddImage(image, below); });
    Index found = std::ssize(listing.images);
    if ((found > 0 && !options_.recursive) || depth == kMaxDepth) return found;
    entered_.insert(fs::canonical(folder));
    for (const fs::path& inner : listing.folders) {
      if (fs::equivalent(inner, options_.out, no_results_yet)) continue;
      if (fs::is_symlink(inner) && entered_.contains(fs::canonical(inner))) continue;
      found += AddFolder(inner, below / inner.filename(), depth + 1);
    }
    return found;
  }

  void AddImage(const fs::path& image, const fs::path& below) {
    if (!seen_.insert(Identity(image)).second) return;
    // Told now, or its name would count against another input's.
    if (!fs::exists(image)) throw Error({image, "there is no such file", "Check the path."});
    const bool tiff = IsTiffFile(image);
    for (const Page& page : ListPages(image)) {
      if (page.number > 0 && options_.outputs.labelme) {
        throw Error({image, "is a stack, whose pages a LabelMe file cannot name",
                     "Save the pages as files of their own, or leave out --labelme."});
      }
      Job job{image, page};
      job.big = tiff && TiffRaster(image, page).big();
      job.raster = job.big || IsGeoreferenced(image, page);
      jobs_[below].push_back(std::move(job));
    }
  }

  const PredictOptions& options_;
  std::vector<Problem>& failed_;
  Observer& observer_;
  std::vector<fs::path> unread_;
  std::set<fs::path> seen_;
  std::set<fs::path> entered_;
  JobsByFolder jobs_;
};

void NameOutputs(Job& job, const fs::path& stem, const Outputs& outputs) {
  const auto named = [&](bool wanted, const std::string& ending) {
    return wanted ? fs::path(stem.string() + ending) : fs::path();
  };
  const std::string lossless = job.raster ? ".tif" : ".png";
  job.mask = named(true, lossless);
  job.overlay = named(outputs.overlay, job.raster ? ".overlay.tif" : ".overlay.jpg");
  job.cutout = named(outputs.cutout, ".cutout" + lossless);
  job.confidence = named(outputs.confidence, ".confidence" + lossless);
  job.probabilities = named(outputs.probabilities, ".npy");
  job.labelme = named(outputs.labelme, ".json");
  job.geojson = named(outputs.geojson, ".geojson");
}

// Keeps results from replacing inputs, each other and, unless they may, earlier results.
class ClashFinder {
 public:
  ClashFinder(const JobsByFolder& listed, bool overwrite) : overwrite_(overwrite) {
    for (const auto& [folder, jobs] : listed) {
      for (const Job& job : jobs) {
        std::error_code broken_link;
        inputs_.insert({Identity(job.image), fs::canonical(job.image, broken_link)});
      }
    }
  }

  // With `may_exist`, the caller deals with earlier results.
  std::optional<Problem> Claim(std::span<const fs::path> outputs, bool may_exist) {
    for (const fs::path& output : outputs) {
      if (output.empty()) continue;
      if (!claimed_.insert(output).second) {
        return Problem{output, "would hold the results of two inputs", "Rename one of them."};
      }
      std::error_code told_on_writing;
      if (!fs::exists(fs::symlink_status(output, told_on_writing))) continue;
      if (inputs_.contains(Identity(output))) {
        return Problem{output, "is an input, and a result would replace it",
                       "Give --out a folder that holds no inputs."};
      }
      if (!overwrite_ && !may_exist) {
        return Problem{output, "already exists",
                       "Give --out a new folder, or add --overwrite to replace earlier results."};
      }
    }
    return std::nullopt;
  }

 private:
  bool overwrite_;
  std::set<fs::path> inputs_;
  std::set<fs::path> claimed_;
};

// Whether this command may have left the existing `outputs`, of which the mask is written last.
bool MayBeFromSameCommand(const fs::path& mask, std::span<const fs::path> outputs) {
  std::error_code ignored;
  return !fs::exists(mask, ignored) || std::ranges::all_of(outputs, [&](const fs::path& output) {
    return output.empty() || fs::exists(output, ignored);
  });
}

}  // namespace

std::vector<Job> PlanJobs(const PredictOptions& options, std::vector<Problem>& failed,
                          Observer& observer) {
  const Outputs& outputs = options.outputs;
  if (outputs.wgs84 && !outputs.geojson) {
    throw OptionError({.cause = "--wgs84 applies only to GeoJSON", .remedy = "Add --geojson."});
  }
  if (!(outputs.measure || outputs.labelme || outputs.geojson) &&
      (outputs.min_pixels > Outputs{}.min_pixels || (!outputs.only.empty() && !outputs.cutout))) {
    observer.Warn(
        "--only and --min-pixels leave masks as they are, and have no effect here. They choose "
        "the objects of --measure, --labelme and --geojson, and --only those of --cutout.");
  }
  JobsByFolder listed = InputLister(options, failed, observer).List();
  ClashFinder clashes(listed, options.overwrite);
  if (outputs.measure) {
    auto clash =
        clashes.Claim(std::array{options.out / kAreasFile, options.out / kObjectsFile}, true);
    if (clash) throw Error(std::move(*clash));
  }
  std::vector<Job> planned;
  for (auto& [folder, jobs] : listed) {
    std::vector<fs::path> images;  // As they would be named if each page were a file.
    for (const Job& job : jobs) {
      images.emplace_back(PageStem(job.image, job.page) + job.image.extension().string());
    }
    const std::vector<std::string> names = OutputNames(images);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      Job& job = jobs[i];
      NameOutputs(job, options.out / folder / names[i], outputs);
      const std::array files = {job.mask,          job.overlay, job.cutout, job.confidence,
                                job.probabilities, job.labelme, job.geojson};
      // The tables need the rows of images that an interrupted run has finished. Those are
      // predicted again, and ResultWriter accepts their files if they are identical.
      if (auto clash =
              clashes.Claim(files, outputs.measure && MayBeFromSameCommand(job.mask, files))) {
        failed.push_back(std::move(*clash));
        continue;
      }
      if (names[i] != images[i].stem()) {
        observer.Note(job.image.string() + " shares its stem with another input; its mask is " +
                      job.mask.string());
      }
      planned.push_back(std::move(job));
    }
  }
  return planned;
}

bool IsSidePicture(const fs::path& file) {
  const fs::path kind = file.stem().extension();
  return kind == ".overlay" || kind == ".cutout" || kind == ".confidence";
}

}  // namespace fcnseg
