#include "image/geo_metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/mapped_file.h"
#include "base/problems.h"
#include "geo/alignment.h"
#include "geo/geo_dataset.h"
#include "image/decode.h"
#include "image/jpeg.h"
#include "image/tiff_file.h"
#include "image/tiff_raster.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

bool HasGdalDriver(Bytes bytes) { return IsTiff(bytes) || IsPng(bytes) || IsJpeg(bytes); }

bool HasGeoTags(const fs::path& file, const Page& page) {
  if (!IsTiffFile(file)) return false;
  const MappedFile mapped(file);
  const TiffFile tiff(mapped.bytes(), {page.offset});
  // GeoTIFF's pixel scale, tie points and matrix, and the RPC coefficients.
  return std::ranges::any_of(std::array{33550, 33922, 34264, 50844},
                             [&](int tag) { return !tiff.GetDoubles(tag).empty(); });
}

bool MayBeGeoreferenced(const fs::path& file, const Page& page) {
  const Sidecars sidecars = FindSidecars(file);
  if (sidecars.world_file.empty() && sidecars.aux_xml.empty()) {
    return Blaming(file, [&] { return HasGeoTags(file, page); });
  }
  return HasGdalDriver(MappedFile(file).bytes());
}

// Whether GDAL finds a mask band in the file itself.
bool HasInternalMask(Bytes bytes) {
  if (!IsTiff(bytes)) return false;
  const TiffFile tiff(bytes);
  if (tiff.Text(TIFFTAG_GDAL_METADATA).contains("NODATA_VALUES")) return true;
  while (TIFFLastDirectory(tiff.handle()) == 0 && TIFFReadDirectory(tiff.handle()) != 0) {
    if ((tiff.Long(TIFFTAG_SUBFILETYPE) & FILETYPE_MASK) != 0) return true;
  }
  return false;
}

GeoDataset OpenDataset(const fs::path& file, Bytes bytes, const Sidecars& sidecars,
                       std::uint64_t directory_offset = 0) {
  constexpr std::uint32_t kGeoAsciiParams = 34737;  // May hold WKT.
  if (IsTiff(bytes))
    RejectFileReferences(TiffFile(bytes, {directory_offset}).Text(kGeoAsciiParams));
  return {file, sidecars, directory_offset};
}

}  // namespace

bool IsGeoreferenced(const fs::path& file, const Page& page) {
  return Blaming(file, [&] { return HasGeoTags(file, page); }) ||
         !ReadGeoreference(file, page).empty();
}

Georeference ReadGeoreference(const fs::path& file, const Page& page) {
  if (!MayBeGeoreferenced(file, page)) return {};
  const MappedFile mapped(file);
  return Blaming(file, [&] {
    // A stack's sidecars serve each page that has no tags of its own.
    if (page.number > 1 && HasGeoTags(file, page)) {
      return OpenDataset(file, mapped.bytes(), {}, page.offset).ReadGeoreference();
    }
    const Sidecars sidecars = FindSidecars(file);
    Georeference georeference = OpenDataset(file, mapped.bytes(), sidecars).ReadGeoreference();
    if (georeference.empty() && !sidecars.world_file.empty()) {
      throw Error({sidecars.world_file, "is not a world file that GDAL can read",
                   "Save it as six numbers, one on each line, in plain ASCII, or remove it."});
    }
    return georeference;
  });
}

void AddGeoValidity(const fs::path& file, Bytes bytes, const Page& page, Decoded& decoded) {
  if (page.number > 0 || !HasGdalDriver(bytes)) return;
  const Sidecars sidecars = FindSidecars(file);
  if (sidecars.aux_xml.empty() && sidecars.mask.empty() && !HasInternalMask(bytes)) return;
  const bool is_window = page.is_window() && IsTiff(bytes);
  const Rect window = is_window ? page.window : Rect{.size = SizeOf(decoded.pixels)};
  GeoValidity validity = OpenDataset(file, bytes, sidecars).ReadValidity(window);
  decoded.valid = std::move(validity.valid);
  decoded.replaced_no_data = decoded.no_data.value_or(NAN);
  decoded.no_data = validity.no_data;
}

void RequireSameGround(const fs::path& image, const Page& image_page, const fs::path& mask,
                       const Page& mask_page, Size size) {
  // The first window stands for its raster.
  if (image_page.window.left > 0 || image_page.window.top > 0) return;
  if (!MayBeGeoreferenced(mask, mask_page) || !MayBeGeoreferenced(image, image_page)) return;
  if (image_page.is_window()) size = TiffRaster(image, image_page).size();
  const std::optional<std::string> misalignment = FindMisalignment(
      ReadGeoreference(image, image_page), ReadGeoreference(mask, mask_page), size);
  if (!misalignment) return;
  throw Error({mask,
               fmt::format("does not cover the same ground as its image {}: {}", image.string(),
                           *misalignment),
               "Warp it onto the image's grid, as with `gdalwarp -r near -t_srs CRS -te EXTENT -ts "
               "WIDTH HEIGHT`. If its pixels do match the image's, remove its georeferencing."});
}

}  // namespace fcnseg
