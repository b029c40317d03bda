#include "data/layout/pair_lists.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "data/layout/file_index.h"
#include "data/layout/names.h"
#include "data/layout/split_lists.h"
#include "data/text_lines.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// The paths of images in a line. A blank parts two of them only after an extension.
std::vector<std::string> ImagePaths(const std::string& line) {
  std::vector<std::string> paths;
  for (const std::string& cell : Cells(line, "\t,;|")) {
    std::string path;
    for (const std::string& word : Cells(cell, " ")) {
      path += path.empty() ? word : ' ' + word;
      if (HasImageExtension(path)) paths.push_back(std::exchange(path, ""));
    }
  }
  return paths;
}

bool NamesMask(const std::string& text) {
  const fs::path path = WrittenPath(text);
  return ReadFolderName(path.parent_path().filename()).role == Role::kMasks ||
         ReadFileName(path).mask_words > 0;
}

struct Entry {
  int line = 0;
  std::vector<std::string> paths;
};

// Empty unless some line names two images.
std::vector<Entry> ReadEntries(const fs::path& file) {
  std::vector<Entry> entries;
  for (const Line& line : ReadLines(file)) {
    if (auto paths = ImagePaths(line.text); !paths.empty()) {
      entries.push_back({line.number, std::move(paths)});
    }
  }
  if (std::ranges::none_of(entries, [](const Entry& e) { return e.paths.size() >= 2; })) return {};
  return entries;
}

Reading Resolve(const SplitList& list, const std::vector<Entry>& entries,
                const std::vector<fs::path>& files, const FileIndex& index) {
  const bool swapped = std::ranges::all_of(entries, [](const Entry& entry) {
    return entry.paths.size() == 1 || (NamesMask(entry.paths[0]) && !NamesMask(entry.paths[1]));
  });
  Reading reading;
  for (const auto& [line, paths] : entries) {
    if (paths.size() == 1) continue;  // It is reported with the other images that have no mask.
    const auto image = index.Find(paths[0], list.file.parent_path(), list.split);
    const auto mask = index.Find(paths[1], list.file.parent_path(), list.split);
    if (image && mask && image != mask) {
      Pair& pair = reading.pairs.emplace_back(Pair{files[*image], files[*mask], list.split});
      if (swapped) std::swap(pair.image, pair.mask);
    } else {
      reading.findings.errors.push_back(
          {list.file, fmt::format("line {}: there is no {}", line, paths[image ? 1 : 0]),
           "Add the file, or correct the line."});
    }
  }
  return reading;
}

}  // namespace

Reading ReadPairLists(const FileTree& tree, const std::vector<SplitList>& lists) {
  Reading reading{.format = "list files"};
  std::vector<fs::path> files;
  std::optional<FileIndex> index;
  std::set<std::pair<std::string, std::string>> seen;
  for (const SplitList& list : lists) {
    std::vector<Entry> entries;
    try {
      entries = ReadEntries(list.file);
    } catch (const Error& error) {
      reading.findings.errors.push_back(error.problem());
    }
    if (entries.empty()) continue;
    if (!index) index.emplace(files = tree.Images());
    Reading listed = Resolve(list, entries, files, *index);
    if (listed.pairs.empty()) {
      reading.findings.warnings.push_back({list.file, "names no pair that is here, and is not used",
                                           "Give its paths from the folder that it is in."});
      continue;
    }
    reading.parts.push_back(list.file.lexically_proximate(tree.root).string());
    reading.findings.Add(std::move(listed.findings));
    for (Pair& pair : listed.pairs) {
      const std::string both = pair.image.string() + '\n' + pair.mask.string();
      if (list.remainder && seen.contains({both, std::string(kValSplit)})) continue;
      if (seen.emplace(both, pair.split).second) reading.pairs.push_back(std::move(pair));
    }
  }
  return reading;
}

}  // namespace fcnseg
