#pragma once

#include <filesystem>

#include "geo/georeference.h"
#include "image/decoded.h"
#include "image/page.h"

// What GeoTIFF tags and sidecar files say of a TIFF, PNG or JPEG image. GDAL is loaded only if the
// image has some that bear on the question. All functions throw Error.
namespace fcnseg {

[[nodiscard]] bool IsGeoreferenced(const std::filesystem::path& file, const Page& page);

// Of the whole page, whatever its window. Empty if it has none.
[[nodiscard]] Georeference ReadGeoreference(const std::filesystem::path& file, const Page& page);

// Completes `decoded`, which is that page of the file's `bytes`, with its mask band and with the
// no-data value of an .aux.xml file.
void AddGeoValidity(const std::filesystem::path& file, Bytes bytes, const Page& page,
                    Decoded& decoded);

// Throws Error for `mask` unless it covers the ground of `image`, or either is on no map. Both
// pages have `size`.
void RequireSameGround(const std::filesystem::path& image, const Page& image_page,
                       const std::filesystem::path& mask, const Page& mask_page, Size size);

}  // namespace fcnseg
