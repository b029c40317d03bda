#include "data/layout/ultralytics_layout.h"

#include <fmt/format.h>

#include <map>

#include "data/layout/pairing.h"
#include "data/layout/split_lists.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// `directory` with its last component "images" replaced, or an empty path if it has none.
fs::path GetMaskDirectory(const fs::path& directory, const fs::path& masks_directory) {
  for (fs::path above = directory; above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() != "images") continue;
    return Tidy(above.parent_path() / masks_directory / directory.lexically_relative(above));
  }
  return {};
}

}  // namespace

Reading PairUltralyticsMasks(const FileTree& tree, const UltralyticsYaml& yaml) {
  std::map<fs::path, const Folder*> folders;
  for (const Folder& folder : tree.folders) {
    if (!folder.images.empty()) folders.emplace(folder.path, &folder);
  }
  const auto make_pile = [](const Folder& folder) {
    return Pile(folder.path, {}, {folder.images.begin(), folder.images.end()});
  };
  Reading reading{.format = "Ultralytics masks"};
  for (const auto& [directory, images] : folders) {
    const auto masks = folders.find(GetMaskDirectory(directory, yaml.masks_directory));
    if (masks == folders.end() || masks->second == images) continue;
    const fs::path relative = directory.lexically_proximate(tree.root);
    reading.parts.push_back(fmt::format("{} + {}", relative.string(),
                                        masks->first.lexically_proximate(tree.root).string()));
    auto [pairs, ambiguities] = PairByName(make_pile(*images), make_pile(*masks->second));
    const std::string split = ReadFolderName(relative).split;
    for (Pair& pair : pairs) reading.pairs.emplace_back(std::move(pair)).split = split;
    reading.findings.errors.append_range(ambiguities);
  }
  if (!reading.pairs.empty()) ApplyUltralyticsSplits(yaml, reading);
  return reading;
}

void ApplyUltralyticsSplits(const UltralyticsYaml& yaml, Reading& reading) {
  std::vector<SplitList> lists;
  for (const auto& [split, paths] : yaml.splits) {
    const auto train = yaml.splits.find(std::string(kTrainSplit));
    if (train == yaml.splits.end()) return;
    if (split != kTrainSplit && paths == train->second) continue;
    for (const fs::path& path : paths) {
      const bool is_folder = fs::is_directory(path);
      SplitList list{path, split, is_folder ? std::vector<std::string>() : ReadNames(path)};
      const fs::path folder = fs::absolute(path);
      for (const Pair& pair : reading.pairs) {
        if (is_folder && IsWithin(fs::absolute(pair.image), folder)) {
          list.names.push_back(pair.image.string());
        }
      }
      lists.push_back(std::move(list));
    }
  }
  if (lists.empty()) return;
  // The YAML may leave out a split that the folders name.
  for (const std::string_view split : {kValSplit, kTestSplit}) {
    SplitList list{.file = yaml.legend.file, .split = std::string(split), .remainder = true};
    for (const Pair& pair : reading.pairs) {
      if (pair.split == split) list.names.push_back(pair.image.string());
    }
    lists.push_back(std::move(list));
  }
  reading.pairs = SelectListed(reading.pairs, lists, reading.findings.warnings, reading.findings);
}

}  // namespace fcnseg
