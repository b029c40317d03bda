#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace fcnseg {

// What is directly inside a folder, sorted, without hidden entries.
struct FolderListing {
  std::vector<std::filesystem::path> images;  // By extension, in any letter case.
  std::vector<std::filesystem::path> others;
  std::vector<std::filesystem::path> folders;
};

[[nodiscard]] bool HasImageExtension(const std::filesystem::path& file);
// "a HEIC image" and so on, by extension, or an empty string if it is no such format.
[[nodiscard]] std::string_view DescribeUnreadImageFormat(const std::filesystem::path& file);
// Of a format that must be converted first, such as HEIC.
[[nodiscard]] bool HasUnreadImageExtension(const std::filesystem::path& file);

// Throws Error if the folder cannot be read.
[[nodiscard]] FolderListing ListFolder(const std::filesystem::path& folder);

}  // namespace fcnseg
