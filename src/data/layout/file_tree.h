#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "image/image_files.h"

namespace fcnseg {

// What a dataset.yaml says to pass over: names, or paths from `root`, with * and ? as wildcards.
struct Exclusions {
  std::filesystem::path root;
  std::vector<std::string> patterns;

  [[nodiscard]] bool Covers(const std::filesystem::path& path) const;
};

struct Folder {
  std::filesystem::path path;
  std::vector<std::filesystem::path> images;
  std::vector<std::filesystem::path> others;
};

// The folders at and under `root` that hold files, the shallowest first.
struct FileTree {
  std::filesystem::path root;
  std::vector<Folder> folders;

  [[nodiscard]] std::vector<std::filesystem::path> Images() const;
  // The other files that have one of these extensions, in any letter case.
  [[nodiscard]] std::vector<std::filesystem::path> WithExtension(
      std::initializer_list<std::string_view> extensions) const;
};

// `root` may be one file. Links are followed, once each. Throws Error past the limits on folders.
[[nodiscard]] FileTree WalkTree(const std::filesystem::path& root,
                                const Exclusions& exclusions = {});

// The files other than images that lie in these folders, or on the way up from them to `root`. The
// rest of the root may be any folder at all, and is not searched.
[[nodiscard]] FileTree Surroundings(std::span<const std::filesystem::path> paths,
                                    const std::filesystem::path& root,
                                    const Exclusions& exclusions);

// How many folders, from the top, two paths share.
[[nodiscard]] int SharedDepth(const std::filesystem::path& a, const std::filesystem::path& b);

// Whether `path` is `folder` or lies under it, as they are spelled.
[[nodiscard]] bool IsWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

// Without "." and "..", or a "/" at the end.
[[nodiscard]] std::filesystem::path Tidy(const std::filesystem::path& path);

// Tidy, and absolute if it holds ".." or is ".", so that paths under it compare as they are
// spelled.
[[nodiscard]] std::filesystem::path Settled(const std::filesystem::path& path);

[[nodiscard]] std::filesystem::path CommonAncestor(const std::filesystem::path& a,
                                                   const std::filesystem::path& b);

// A path as a file gives it, perhaps with Windows' separators.
[[nodiscard]] std::filesystem::path WrittenPath(std::string text);

}  // namespace fcnseg
