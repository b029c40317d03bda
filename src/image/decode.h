#pragma once

#include <filesystem>
#include <vector>

#include "image/decoded.h"
#include "image/page.h"

namespace fcnseg {

// Reads PNG, JPEG, TIFF, BMP, WebP, GIF or Netpbm, by its content. Throws Error if the file is
// animated, corrupt or truncated: half a picture is never accepted.
[[nodiscard]] Decoded Decode(const std::filesystem::path& file, const Page& page = {});

// The same without sidecar files and mask bands. An Error names no file.
[[nodiscard]] Decoded DecodeBytes(Bytes bytes, const Page& page = {});

[[nodiscard]] bool IsTiff(Bytes bytes);
[[nodiscard]] bool IsPng(Bytes bytes);

// By its name and then its content. Throws Error if such a file cannot be read.
[[nodiscard]] bool IsTiffFile(const std::filesystem::path& file);

// The pages of a TIFF stack, or the default page. Only TIFF files are opened; throws Error.
[[nodiscard]] std::vector<Page> ListPages(const std::filesystem::path& file);

// The stem, with "-0007" after it for the seventh page of a stack, or "-x1024-y0" for a window.
[[nodiscard]] std::string PageStem(const std::filesystem::path& file, const Page& page);

}  // namespace fcnseg
