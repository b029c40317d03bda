#include "image/image_files.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {

namespace fs = std::filesystem;

bool HasImageExtension(const fs::path& file) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff",
                                       ".bmp", ".webp", ".gif", ".ppm", ".pgm", ".pbm"});
  return std::ranges::contains(kExtensions, Lowercase(file.extension().string()));
}

std::string_view DescribeUnreadImageFormat(const fs::path& file) {
  constexpr auto kFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
      {".heic .heif", "a HEIC image"},
      {".avif", "an AVIF image"},
      {".jxl", "a JPEG XL image"},
      {".jp2 .j2k", "a JPEG 2000 image"},
      {".tga", "a TGA image"},
      {".exr", "an OpenEXR image"},
      {".psd .xcf", "an image editor's layered file"},
      {".dng .cr2 .cr3 .nef .arw", "a camera's raw image"},
      {".dcm .dicom", "a DICOM image"},
      {".nii", "a NIfTI volume"},
      {".svs .ndpi .mrxs", "a whole-slide image"},
      {".czi .nd2 .lif .dm3 .dm4", "an image in a microscope vendor's format"},
      {".ecw", "an ECW raster"},
      {".sid", "a MrSID raster"},
  });
  const fs::path uncompressed = Lowercase(file.extension().string()) == ".gz" ? file.stem() : file;
  const std::string extension = Lowercase(uncompressed.extension().string());
  for (const auto& [extensions, description] : kFormats) {
    if (std::ranges::contains(Split(extensions, " "), extension)) return description;
  }
  return "";
}

bool HasUnreadImageExtension(const fs::path& file) {
  return !DescribeUnreadImageFormat(file).empty();
}

FolderListing ListFolder(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) {
    throw Error({folder, "cannot be read as a folder (" + error.message() + ")",
                 "Check the path and its permissions."});
  }
  FolderListing listing;
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || name == "__MACOSX" || name == "lost+found" || name == "@eaDir" ||
        name == "$RECYCLE.BIN")
      continue;
    if (entry.is_directory(error)) {
      listing.folders.push_back(entry.path());
    } else if (HasImageExtension(name)) {
      listing.images.push_back(entry.path());
    } else {
      listing.others.push_back(entry.path());
    }
  }
  for (auto* paths : {&listing.images, &listing.others, &listing.folders}) {
    std::ranges::sort(*paths, {}, &fs::path::native);
  }
  return listing;
}

}  // namespace fcnseg
