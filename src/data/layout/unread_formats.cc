#include "data/layout/unread_formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/mapped_file.h"
#include "base/text.h"
#include "data/annotations/json_file.h"
#include "data/layout/names.h"
#include "image/mask.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

enum class Content : std::uint8_t { kImages, kLabels, kEither };

struct UnreadFormat {
  std::string_view description;
  std::string_view remedy;
  Content content = Content::kLabels;
  bool by_signature = false;  // Its contents identify it, so one file is conclusive.
};

constexpr std::string_view kImageRemedy = "Convert such files to PNG, JPEG or TIFF.";
constexpr std::string_view kArrayRemedy =
    "Save each array as a PNG or TIFF file with its image's stem; a mask holds class numbers.";
constexpr std::string_view kVolumeRemedy =
    "Save each volume and its labels as two multi-page TIFF files, or their slices as PNG files.";
constexpr std::string_view kVectorRemedy =
    "Rasterize the polygons to a GeoTIFF mask on each image's grid, as gdal_rasterize does.";
constexpr std::string_view kPolygonRemedy =
    "Convert the annotations to COCO JSON, or draw them into a PNG mask for each image.";

struct ExtensionRule {
  std::string_view extensions;  // Separated by spaces.
  UnreadFormat format;
};

constexpr auto kExtensionRules = std::to_array<ExtensionRule>({
    {".mat", {"a MATLAB array file", kArrayRemedy, Content::kEither}},
    {".npy .npz", {"a NumPy array file", kArrayRemedy, Content::kEither}},
    {".h5 .hdf5", {"an HDF5 file", kArrayRemedy, Content::kEither}},
    {".nc", {"a NetCDF file", kArrayRemedy, Content::kEither}},
    {".nii", {"a NIfTI volume", kVolumeRemedy, Content::kEither}},
    {".nrrd", {"an NRRD volume", kVolumeRemedy, Content::kEither}},
    {".mha .mhd", {"a MetaImage volume", kVolumeRemedy, Content::kEither}},
    {".mrc", {"an MRC volume", kVolumeRemedy, Content::kEither}},
    {".geojson", {"a GeoJSON file", kVectorRemedy}},
    {".shp", {"a shapefile", kVectorRemedy}},
    {".gpkg", {"a GeoPackage", kVectorRemedy}},
    {".kml .kmz", {"a KML file", kVectorRemedy}},
    {".roi", {"an ImageJ ROI file", "Save a mask for each image with ImageJ's Create Mask."}},
    {".parquet .arrow", {"an Arrow or Parquet table", kArrayRemedy, Content::kEither}},
    {".tfrecord .record", {"a TFRecord file", kArrayRemedy, Content::kEither}},
    {".mp4 .mov .avi .mkv",
     {"a video", "Extract its frames as PNG or JPEG files.", Content::kImages}},
    {".zip .tar .tgz .7z .rar", {"an archive", "Extract it first.", Content::kEither}},
});

struct SignatureRule {
  std::string_view extensions;
  std::array<std::string_view, 2> markers;  // In lower case. The start of the file has both.
  std::string_view description;
  std::string_view remedy;
};

constexpr std::string_view kCvatRemedy =
    "Export from CVAT as 'Segmentation mask 1.1' or 'COCO 1.0'.";
constexpr std::string_view kRleRemedy = "Decode the runs into a PNG mask for each image.";

constexpr auto kSignatureRules = std::to_array<SignatureRule>({
    {".json .geojson",
     {"\"geometry\"", "\"classification\""},
     "a QuPath GeoJSON export",
     "Export label images from QuPath with a LabeledImageServer, as PNG or TIFF files."},
    {".json", {"\"featurecollection\""}, "a GeoJSON file", kVectorRemedy},
    {".json",
     {"\"from_name\"", "\"to_name\""},
     "a Label Studio JSON export",
     "Export polygons from Label Studio as COCO. Save brush labels as masks/CLASS/STEM.png, with "
     "each image's stem."},
    {".json",
     {"\"shape_attributes\""},
     "a VGG Image Annotator (VIA) file",
     "Export the annotations from VIA in COCO format."},
    {".json",
     {"\"classtitle\""},
     "a Supervisely annotation file",
     "Export from Supervisely with 'Export as masks' or 'Export to COCO'."},
    {".json",
     {"\"imgheight\"", "\"polygon\""},
     "a Cityscapes polygon file",
     "Add the labelIds PNG files, or make them with cityscapesScripts."},
    {".json",
     {"darwin", "\"annotations\""},
     "a V7 Darwin JSON file",
     "Export from Darwin as COCO or as semantic masks."},
    {".json", {"\"label_id\"", "\"items\""}, "a Datumaro JSON file", kCvatRemedy},
    {".json .ndjson", {"\"data_row\""}, "a Labelbox export", kPolygonRemedy},
    {".xml", {"<annotations", "<meta"}, "a CVAT XML export", kCvatRemedy},
    {".xml", {"<annotations", "<image "}, "a CVAT XML export", kCvatRemedy},
    {".xml", {"<asap_annotations"}, "an ASAP XML file", kPolygonRemedy},
    {".xml", {"<annotations", "<vertex"}, "an Aperio XML file", kPolygonRemedy},
    {".xml", {"<annotation", "<polygon"}, "an XML file of polygons", kPolygonRemedy},
    {".xml",
     {"<annotation", "<bndbox"},
     "a PASCAL VOC file of boxes",
     "Boxes cannot train segmentation: export polygons or masks."},
    {".csv",
     {"region_shape_attributes"},
     "a VGG Image Annotator (VIA) file",
     "Export the annotations from VIA in COCO format."},
    {".csv", {"encodedpixels"}, "a CSV file of run-length encoded masks", kRleRemedy},
    {".csv", {"rle_mask"}, "a CSV file of run-length encoded masks", kRleRemedy},
    {".csv", {",rle"}, "a CSV file of run-length encoded masks", kRleRemedy},
    {".csv", {",encoding\n"}, "a CSV file of run-length encoded masks", kRleRemedy},
});

constexpr UnreadFormat kPanoptic = {
    "a COCO panoptic file, whose PNG files hold segment ids",
    "Convert it to masks of class numbers, as panopticapi's panoptic2semantic_segmentation does.",
    Content::kLabels, true};

// As in "a.nii" for "a.nii.gz".
fs::path RemoveCompressionSuffix(const fs::path& file) {
  return Lowercase(file.extension().string()) == ".gz" ? file.stem() : file.filename();
}

bool HasExtension(const fs::path& file, std::string_view extensions) {
  return std::ranges::contains(Split(extensions, " "),
                               Lowercase(RemoveCompressionSuffix(file).extension().string()));
}

std::optional<UnreadFormat> IdentifyByExtension(const fs::path& file) {
  for (const auto& [extensions, format] : kExtensionRules) {
    if (HasExtension(file, extensions)) return format;
  }
  const std::string_view image = DescribeUnreadImageFormat(file);
  if (image.empty()) return std::nullopt;
  return UnreadFormat{image, kImageRemedy, Content::kEither};
}

std::optional<UnreadFormat> IdentifyByContent(const fs::path& file) try {
  constexpr std::size_t kHeadBytes = 1 << 20;
  constexpr std::size_t kDicomPreambleBytes = 128;
  const MappedFile mapped(file);
  const std::string_view text = AsText(mapped.bytes());
  if (text.substr(std::min(kDicomPreambleBytes, text.size())).starts_with("DICM")) {
    return UnreadFormat{DescribeUnreadImageFormat("file.dcm"), kImageRemedy, Content::kEither};
  }
  if (HasExtension(file, ".json") && text.contains("\"segments_info\"")) return kPanoptic;
  std::string head;
  for (const auto& [extensions, markers, description, remedy] : kSignatureRules) {
    if (!HasExtension(file, extensions)) continue;
    if (head.empty()) head = Lowercase(text.substr(0, kHeadBytes));
    if (head.contains(markers[0]) && head.contains(markers[1])) {
      return UnreadFormat{description, remedy, Content::kLabels, true};
    }
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // An unreadable file explains nothing.
}

Problem DescribeUnreadFile(const fs::path& file, const UnreadFormat& format, Index count = 1) {
  return {file,
          fmt::format("is {}; that format is not read{}", format.description,
                      count > 1 ? fmt::format(" ({} such files)", count) : ""),
          std::string(format.remedy)};
}

// Whether the first of the masks that the panoptic file lists holds exactly its segment ids.
bool MatchesSegmentIds(JsonValue json,
                       const std::unordered_map<std::string, const Pair*>& by_name) {
  for (const JsonValue annotation : json["annotations"].get_array()) {
    const auto pair =
        by_name.find(WrittenPath(TextOf(annotation, "file_name")).filename().string());
    if (pair == by_name.end()) continue;
    std::set<std::uint32_t> ids = {0};
    bool ids_are_categories = true;
    for (const JsonValue segment : annotation["segments_info"].get_array()) {
      ids.insert(ParseNumber<std::uint32_t>(TextOf(segment, "id")).value_or(0));
      ids_are_categories =
          ids_are_categories && TextOf(segment, "id") == TextOf(segment, "category_id");
    }
    if (ids_are_categories) continue;
    const Mask mask = ReadMask(pair->second->mask);
    std::set<std::uint32_t> codes = {0};
    mask.ForEachRun([&](int, int, int, std::uint32_t code) { codes.insert(code); });
    return mask.kind == Mask::Kind::kRgb && codes == ids;
  }
  return false;
}

bool HoldsSegmentIds(const fs::path& file,
                     const std::unordered_map<std::string, const Pair*>& by_name) try {
  return HasKeys(file, {"segments_info", "annotations"}) &&
         ReadJson(file, [&](JsonValue json) { return MatchesSegmentIds(json, by_name); });
} catch (const Error&) {
  return false;  // The masks do not depend on this file.
}

void ReportPanopticMasks(const FileTree& tree, Reading& reading) {
  constexpr std::ptrdiff_t kMaxFilesInDirectory = 20;
  std::unordered_map<std::string, const Pair*> by_name;
  for (const Pair& pair : reading.pairs) {
    if (!pair.drawing) by_name.emplace(pair.mask.filename().string(), &pair);
  }
  if (by_name.empty()) return;
  const auto is_json = [](const fs::path& file) { return HasExtension(file, ".json"); };
  for (const Folder& folder : tree.folders) {
    if (std::ranges::count_if(folder.others, is_json) > kMaxFilesInDirectory) continue;
    for (const fs::path& file : folder.others) {
      if (is_json(file) && HoldsSegmentIds(file, by_name)) {
        return reading.findings.errors.push_back(DescribeUnreadFile(file, kPanoptic));
      }
    }
  }
}

std::string GetPairingKey(const fs::path& file) {
  return ReadFileName(RemoveCompressionSuffix(file)).Key();
}

// The directories and keys of a reading's files.
struct UsedFiles {
  explicit UsedFiles(const Reading& reading) {
    for (const Pair& pair : reading.pairs) {
      image_directories.insert(pair.image.parent_path().string());
      if (!pair.drawing) mask_directories.insert(pair.mask.parent_path().string());
      keys.insert({GetPairingKey(pair.image), GetPairingKey(pair.mask)});
    }
  }

  std::unordered_set<std::string> image_directories;
  std::unordered_set<std::string> mask_directories;
  std::unordered_set<std::string> keys;
};

}  // namespace

void RejectUnreadFormats(const FileTree& tree) {
  constexpr int kMaxFilesOpened = 8;  // For each directory and extension.
  struct Group {
    fs::path first_file;
    UnreadFormat format;
    Index count = 0;
  };
  std::map<std::string_view, Group> groups;
  for (const Folder& folder : tree.folders) {
    std::map<fs::path, std::pair<int, std::optional<UnreadFormat>>> by_extension;
    for (const fs::path& file : folder.others) {
      auto& [opened_count, format] = by_extension[RemoveCompressionSuffix(file).extension()];
      if (opened_count++ < kMaxFilesOpened) {
        format = IdentifyByContent(file).or_else([&] { return IdentifyByExtension(file); });
      }
      if (format) ++groups.try_emplace(format->description, file, *format).first->second.count;
    }
  }
  // A few stray files of some format are not why many images have no labels.
  const Index image_count = std::ssize(tree.Images());
  const Group* best = nullptr;
  for (const auto& [description, group] : groups) {
    const bool whole_set = group.format.by_signature || group.format.content == Content::kLabels;
    if (!whole_set && 4 * group.count < image_count) continue;
    if (best == nullptr || std::pair(group.format.by_signature, group.count) >
                               std::pair(best->format.by_signature, best->count)) {
      best = &group;
    }
  }
  if (best != nullptr) throw Error(DescribeUnreadFile(best->first_file, best->format, best->count));
}

void ReportUnreadFiles(const FileTree& tree, Reading& reading) {
  ReportPanopticMasks(tree, reading);
  std::vector<std::pair<fs::path, UnreadFormat>> unread;
  for (const Folder& folder : tree.folders) {
    for (const fs::path& file : folder.others) {
      if (const auto format = IdentifyByExtension(file)) unread.emplace_back(file, *format);
    }
  }
  if (unread.empty()) return;

  const UsedFiles used(reading);
  std::unordered_set<std::string> partner_keys;
  for (const Folder& folder : tree.folders) {
    const std::string directory = folder.path.string();
    if (!used.image_directories.contains(directory) && !used.mask_directories.contains(directory))
      continue;
    for (const fs::path& file : folder.images) partner_keys.insert(GetPairingKey(file));
  }
  if (!reading.pairs.empty() && reading.pairs[0].drawing) {
    partner_keys.clear();
    for (const fs::path& file : tree.WithExtension({".json", ".txt"})) {
      partner_keys.insert(GetPairingKey(file));
    }
  }
  for (const auto& [file, format] : unread) {
    const std::string directory = file.parent_path().string();
    const bool is_image = !DescribeUnreadImageFormat(file).empty();
    const std::string key = GetPairingKey(file);
    const bool is_candidate = used.mask_directories.contains(directory) ||
                              (is_image && used.image_directories.contains(directory));
    if (!is_candidate || used.keys.contains(key)) continue;
    Problem problem = DescribeUnreadFile(file, format);
    if (partner_keys.contains(key)) {
      problem.remedy += " To leave them out, list them under 'exclude' in dataset.yaml.";
      reading.findings.errors.push_back(std::move(problem));
    } else if (is_image) {
      reading.findings.warnings.push_back(std::move(problem));
    }
  }
}

}  // namespace fcnseg
