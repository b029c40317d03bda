#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// What the words in the names of folders and files say.
namespace fcnseg {

// "val" for "Validation", and so on. Other names are only put in lower case.
[[nodiscard]] std::string CanonicalSplit(std::string_view name);

// In lower case: "PedMasks_01" has "ped", "masks" and "01".
[[nodiscard]] std::vector<std::string> Words(std::string_view name);

[[nodiscard]] bool IsDigits(std::string_view word);
[[nodiscard]] std::string WithoutLeadingZeros(std::string_view digits);

enum class Role : std::uint8_t {
  kUnnamed,
  kImages,
  kMasks,
  kOther,  // Masks of instances, overlays and the like.
};

// Which of two sets of masks for the same images is meant.
enum class Standing : std::uint8_t {
  kSecondary,  // Coarse, coloured for viewing, or depth beside photos.
  kOrdinary,
  kPreferred,  // Cityscapes' labelTrainIds, where they are as complete as its labelIds.
  kReference,  // The first observer's, whatever else there is.
};

struct FolderMeaning {
  Role role = Role::kUnnamed;
  Standing standing = Standing::kOrdinary;
  std::string split;                    // Empty if none is named.
  std::vector<std::string> role_words;  // Those of the name that decided the role.
  std::vector<std::string> rest;        // Images and their masks have these in common.
};

// The deepest name with a role decides, as in "segmentation/images".
[[nodiscard]] FolderMeaning ReadFolderName(const std::filesystem::path& relative_path);

struct FileMeaning {
  std::vector<std::string> words;  // Without those such as "mask" and "image", or leading zeros.
  std::string tag;                 // Those that were taken out.
  int mask_words = 0;
  Standing standing = Standing::kOrdinary;

  // What an image shares with its mask.
  [[nodiscard]] std::string Key() const;
};

[[nodiscard]] FileMeaning ReadFileName(const std::filesystem::path& file);

}  // namespace fcnseg
