#include "data/annotations/annotations.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/mapped_file.h"
#include "base/text.h"
#include "data/annotations/drawing.h"
#include "data/annotations/formats.h"
#include "data/annotations/json_file.h"
#include "data/layout/names.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

bool IsLabelMeFile(const fs::path& file) { return HasKeys(file, {"shapes"}); }

// A panoptic file has no outlines: they are in its PNG files.
bool IsCocoFile(const fs::path& file) {
  return (HasKeys(file, {"image_id"}) || HasKeys(file, {"images", "file_name"})) &&
         !HasKeys(file, {"segments_info"});
}

bool IsYoloPolygonFile(const fs::path& file) {
  constexpr std::size_t kMinNumberCount = 7;
  const MappedFile mapped(file);
  const std::string_view text = AsText(mapped.bytes());
  const std::vector<std::string_view> words = Split(text.substr(0, text.find('\n')), " \t");
  return words.size() >= kMinNumberCount && IsDigits(words[0]) &&
         std::ranges::all_of(
             words, [](std::string_view word) { return ParseNumber<double>(word).has_value(); });
}

// The annotation format of `file`, or an empty string. Opens only files that have an image's stem,
// and JSON files that may describe a whole data set.
std::string IdentifyAnnotationFile(const fs::path& file, bool has_image_stem,
                                   bool may_be_coco) try {
  const std::string extension = Lowercase(file.extension().string());
  if (extension == ".txt") return has_image_stem && IsYoloPolygonFile(file) ? "YOLO" : "";
  if (extension != ".json") return "";
  if (has_image_stem) return IsLabelMeFile(file) ? "LabelMe" : "";
  return may_be_coco && HasKeys(file, {"segmentation"}) && IsCocoFile(file) ? "COCO" : "";
} catch (const Error&) {
  return "";
}

}  // namespace

Index CountOutlined(const Reading& reading) {
  return std::ranges::count_if(reading.pairs, [](const Pair& pair) {
    return std::ranges::any_of(pair.drawing->shapes,
                               [](auto& s) { return s.name != kIgnoredShape; });
  });
}

std::string AnnotationSources::SplitOf(const fs::path& file) const {
  const fs::path& root = (IsWithin(file, image_tree.root) ? image_tree : file_tree).root;
  return ReadFolderName(file.parent_path().lexically_relative(root)).split;
}

Reading ReadAnnotations(const FileTree& images, const FileTree& files,
                        const std::optional<Legend>& legend,
                        const std::optional<UltralyticsYaml>& yaml, ParallelFor& parallel) {
  const std::vector<fs::path> json_files = files.WithExtension({".json"});
  if (json_files.empty() && files.WithExtension({".txt"}).empty()) return {};
  const std::vector<fs::path> all_images = images.Images();
  const FileIndex index(all_images);
  const AnnotationSources sources{images, files, all_images, index, legend, parallel};

  std::vector<fs::path> labelme;
  std::vector<fs::path> coco;
  std::vector<fs::path> unknown;
  for (const fs::path& file : json_files) {
    if (IsLabelMeFile(file)) {
      labelme.push_back(file);
    } else if (IsCocoFile(file)) {
      coco.push_back(file);
    } else if (index.Find(file.stem().string(), file.parent_path())) {
      unknown.push_back(file);
    }
  }
  // Among LabelMe files, one that has an image's name and no shapes is damaged.
  if (!labelme.empty()) std::ranges::copy(unknown, std::back_inserter(labelme));

  std::vector<Reading> readings = {ReadLabelMe(labelme, sources), ReadCoco(coco, sources),
                                   ReadYolo(sources, yaml)};
  std::ranges::stable_sort(readings, std::greater(), [](const Reading& r) {
    return std::pair(CountOutlined(r), r.applies());
  });
  Reading& best = readings[0];
  if (!best.pairs.empty() && CountOutlined(best) == 0) {
    best.findings.errors.push_back(
        {best.pairs[0].mask,
         fmt::format("holds no outlines, nor do the other {} annotations", best.format),
         "Boxes cannot train segmentation: export polygons or masks."});
    best.pairs.clear();
  }
  for (const Reading& other : std::span(readings).subspan(1)) {
    if (CountOutlined(other) == 0) continue;
    best.findings.warnings.push_back(
        {other.pairs[0].mask,
         fmt::format("is unused, like all {} annotations here: the {} ones are read", other.format,
                     best.format),
         "To use them instead, name them under 'annotations' in dataset.yaml, with 'images'."});
  }
  return std::move(best);
}

void ReportUnusedAnnotations(const FileTree& tree, Findings& findings) {
  constexpr std::size_t kMaxCocoFilesInDirectory = 20;
  std::unordered_set<std::string> image_stems;
  for (const fs::path& image : tree.Images()) {
    image_stems.insert({image.stem().string(), image.filename().string()});
  }
  for (const Folder& folder : tree.folders) {
    const auto has_image_stem = [&](const fs::path& file) {
      return image_stems.contains(file.stem().string());
    };
    const auto unpaired_count = std::ranges::count_if(folder.others, [&](const fs::path& file) {
      return Lowercase(file.extension().string()) == ".json" && !has_image_stem(file);
    });
    const bool may_be_coco = std::cmp_less_equal(unpaired_count, kMaxCocoFilesInDirectory);
    for (const fs::path& file : folder.others) {
      const std::string format = IdentifyAnnotationFile(file, has_image_stem(file), may_be_coco);
      if (format.empty()) continue;
      findings.warnings.push_back(
          {file, fmt::format("is an unused {} annotation file: the mask files are read", format),
           "Masks and annotation files are not combined. To use such files instead, name their "
           "directory under 'annotations' in dataset.yaml, with 'images'."});
    }
  }
}

}  // namespace fcnseg
