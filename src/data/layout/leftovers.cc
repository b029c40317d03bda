#include "data/layout/leftovers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "data/annotations/drawing.h"
#include "data/layout/names.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

struct Usage {
  bool images = false;
  bool masks = false;
};

void ReportFiles(const Folder& folder, const std::unordered_set<std::string>& used, Usage usage,
                 Reading& reading) {
  const auto is_used = [&](const fs::path& file) { return used.contains(file.string()); };
  if (std::ranges::all_of(folder.images, is_used)) return;
  std::unordered_set<std::string> used_keys;
  for (const fs::path& file : folder.images) {
    if (is_used(file)) used_keys.insert(ReadFileName(file).Key());
  }
  std::vector<Problem>& warnings = reading.findings.warnings;
  std::map<std::string, std::vector<const fs::path*>> variants;
  for (const fs::path& file : folder.images) {
    if (is_used(file)) continue;
    const FileMeaning meaning = ReadFileName(file);
    if (used_keys.contains(meaning.Key())) {
      variants[meaning.tag].push_back(&file);
    } else if (reading.format == "list files") {
      warnings.push_back({file, "is in no list of pairs and is left out", "List it to use it."});
    } else if (usage.masks && (!usage.images || meaning.mask_words > 0)) {
      warnings.push_back(
          {file, "has no image and is left out", "An image needs the same stem as its mask."});
    } else if (!reading.pairs.empty() && reading.pairs[0].drawing) {
      warnings.push_back({file, "has no annotation and is left out", "Annotate it to use it."});
    } else {
      warnings.push_back(
          {file, "has no mask and is left out", "A mask needs the same stem as its image."});
    }
  }
  for (const auto& [tag, files] : variants) {
    warnings.push_back(
        {*files[0],
         fmt::format("is unused ({} of its kind here), as a file of a like name is used",
                     files.size()),
         "To use that kind instead, list the other under 'exclude' in dataset.yaml."});
  }
}

}  // namespace

void ReportLeftovers(const FileTree& tree, Reading& reading) {
  std::unordered_set<std::string> used;
  std::unordered_map<std::string, Usage> folders;
  std::unordered_set<std::string> draft_stems;
  for (const Pair& pair : reading.pairs) {
    used.insert({pair.image.string(), pair.mask.string()});
    for (const fs::path& mask : pair.more_masks) {
      used.insert(mask.string());
      folders[mask.parent_path().string()].masks = true;
    }
    if (pair.drawing && pair.drawing->is_draft())
      draft_stems.insert(fs::path(pair.mask).replace_extension().string());
    folders[pair.image.parent_path().string()].images = true;
    if (!pair.drawing) folders[pair.mask.parent_path().string()].masks = true;
  }
  for (const Problem& error : reading.findings.errors) used.insert(error.file.string());

  // The mask and overlay that `predict` wrote beside a draft are no images to annotate.
  const auto is_prediction = [&](fs::path file) {
    const fs::path stem = file.replace_extension();
    return draft_stems.contains(stem.string()) ||
           draft_stems.contains(file.replace_extension().string());
  };
  for (const Folder& folder : tree.folders) {
    if (std::ranges::all_of(folder.images, is_prediction)) continue;
    const auto usage = folders.find(folder.path.string());
    if (usage == folders.end()) {
      reading.findings.warnings.push_back(
          {folder.path,
           fmt::format("is unused, with its {}", Counted(std::ssize(folder.images), "image file")),
           "Images need labels. To use a folder as images or masks, name it in dataset.yaml."});
    } else if (!Lowercase(folder.path.filename().string()).starts_with("segmentationclassaug")) {
      ReportFiles(folder, used, usage->second, reading);
    }
  }
}

}  // namespace fcnseg
