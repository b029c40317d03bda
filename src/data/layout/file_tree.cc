#include "data/layout/file_tree.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxDepth = 32;
constexpr std::size_t kMaxFolders = 200'000;

}  // namespace

bool Exclusions::Covers(const fs::path& path) const {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const bool by_name = !pattern.contains('/');
    const std::string text = (by_name ? path.filename() : path.lexically_relative(root)).string();
    const std::string tidy = Tidy(pattern).string();
    return text == tidy || fnmatch(tidy.c_str(), text.c_str(), FNM_PATHNAME) == 0;
  });
}

std::vector<fs::path> FileTree::Images() const {
  std::vector<fs::path> images;
  for (const Folder& folder : folders) std::ranges::copy(folder.images, std::back_inserter(images));
  return images;
}

std::vector<fs::path> FileTree::WithExtension(
    std::initializer_list<std::string_view> extensions) const {
  std::vector<fs::path> files;
  for (const Folder& folder : folders) {
    std::ranges::copy_if(folder.others, std::back_inserter(files), [&](const fs::path& file) {
      return std::ranges::contains(extensions, Lowercase(file.extension().string()));
    });
  }
  return files;
}

FileTree WalkTree(const fs::path& root, const Exclusions& exclusions) {
  if (!fs::is_directory(root)) {
    Folder folder{.path = root.parent_path()};
    (HasImageExtension(root) ? folder.images : folder.others).push_back(root);
    return {folder.path, {folder}};
  }
  FileTree tree{.root = root};
  std::set<fs::path> visited;
  std::vector<fs::path> level = {root};
  for (int depth = 0; !level.empty(); ++depth) {
    if (depth > kMaxDepth || visited.size() + level.size() > kMaxFolders) {
      throw Error({root,
                   fmt::format("holds more than {} folders, or more than {} levels of them",
                               kMaxFolders, kMaxDepth),
                   "Give the data set's own folder."});
    }
    std::vector<fs::path> next;
    for (const fs::path& path : level) {
      if (!visited.insert(fs::weakly_canonical(path)).second) continue;
      FolderListing listing = ListFolder(path);
      for (auto* paths : {&listing.images, &listing.others, &listing.folders}) {
        std::erase_if(*paths, [&](const fs::path& entry) { return exclusions.Covers(entry); });
      }
      std::ranges::move(listing.folders, std::back_inserter(next));
      if (listing.images.empty() && listing.others.empty()) continue;
      tree.folders.push_back({path, std::move(listing.images), std::move(listing.others)});
    }
    level = std::move(next);
  }
  return tree;
}

FileTree Surroundings(std::span<const fs::path> paths, const fs::path& root,
                      const Exclusions& exclusions) {
  std::set<fs::path> folders;
  for (fs::path path : paths) {
    for (; IsWithin(path, root); path = path.parent_path()) {
      folders.insert({path, path / "ImageSets/Segmentation"});
      if (path == root) break;
    }
  }
  FileTree tree{.root = root};
  for (const fs::path& folder : folders) {
    if (!fs::is_directory(folder)) continue;
    std::vector<fs::path> others = ListFolder(folder).others;
    std::erase_if(others, [&](const fs::path& file) { return exclusions.Covers(file); });
    tree.folders.push_back({.path = folder, .others = std::move(others)});
  }
  return tree;
}

int SharedDepth(const fs::path& a, const fs::path& b) {
  return static_cast<int>(std::distance(a.begin(), std::ranges::mismatch(a, b).in1));
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  const fs::path below = path.lexically_relative(folder);
  return !below.empty() && *below.begin() != "..";
}

fs::path Tidy(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() || !normal.has_relative_path() ? normal : normal.parent_path();
}

fs::path Settled(const fs::path& path) {
  fs::path tidy = Tidy(path);
  if (!tidy.empty() && tidy != "." && !std::ranges::contains(path, fs::path(".."))) return tidy;
  return Tidy(fs::weakly_canonical(fs::current_path() / path));
}

fs::path CommonAncestor(const fs::path& a, const fs::path& b) {
  fs::path common;
  const auto end = std::ranges::mismatch(a, b).in1;
  for (auto part = a.begin(); part != end; ++part) common /= *part;
  return common;
}

fs::path WrittenPath(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return text;
}

}  // namespace fcnseg
