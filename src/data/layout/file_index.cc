#include "data/layout/file_index.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "data/layout/file_tree.h"
#include "data/layout/names.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

std::string KeyOf(const fs::path& file) {
  std::string stem = (HasImageExtension(file) ? file.stem() : file.filename()).string();
  if (IsDigits(stem)) stem = WithoutLeadingZeros(stem);
  return Lowercase((Tidy(file.parent_path()) / stem).lexically_normal().string());
}

}  // namespace

FileIndex::FileIndex(std::span<const fs::path> files) : files_(files) {
  for (Index i = 0; i < std::ssize(files); ++i) {
    const std::string key = KeyOf(files[i]);
    by_ending_[key].push_back(i);
    for (auto cut = key.find('/'); cut != std::string::npos; cut = key.find('/', cut + 1)) {
      by_ending_[key.substr(cut + 1)].push_back(i);
    }
  }
}

std::optional<Index> FileIndex::Best(const fs::path& ending, const fs::path& near,
                                     std::string_view split) const {
  const auto found = by_ending_.find(KeyOf(ending));
  if (found == by_ending_.end()) return std::nullopt;
  const std::vector<Index>& places = found->second;
  if (places.size() == 1) return places[0];
  const auto merit = [&](Index i) {
    const fs::path& file = files_[i];
    const FolderMeaning folder = ReadFolderName(file.parent_path().lexically_relative(near));
    return std::tuple(file.filename() == ending.filename(), file.stem() == ending.stem(),
                      SharedDepth(file, near), !split.empty() && folder.split == split,
                      folder.role != Role::kMasks && folder.role != Role::kOther);
  };
  const Index best = std::ranges::max(places, {}, merit);
  if (std::ranges::count(places, merit(best), merit) > 1) return std::nullopt;
  return best;
}

std::optional<Index> FileIndex::Find(const std::string& written, const fs::path& near,
                                     std::string_view split) const {
  const fs::path path = WrittenPath(written);
  if (const auto found = Best(near / path, near, split)) return found;
  if (const auto found = Best(path, near, split)) return found;
  const std::string text = path.string();
  for (auto cut = text.find('/'); cut != std::string::npos; cut = text.find('/', cut + 1)) {
    const fs::path whole = near / text.substr(cut + 1);
    const auto found = Best(whole, near, split);
    if (found && KeyOf(files_[*found]) == KeyOf(whole)) return found;
  }
  return std::nullopt;
}

std::optional<Index> FileIndex::FindAnywhere(const std::string& written, const fs::path& near,
                                             std::string_view split) const {
  const auto found = Find(written, near, split);
  return found ? found : Best(WrittenPath(written).filename(), near, split);
}

}  // namespace fcnseg
