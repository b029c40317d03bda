#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/rect.h"
#include "geo/georeference.h"
#include "geo/sidecars.h"

// All functions load GDAL, and throw Error. It names a file only if a sidecar is at fault.
namespace fcnseg {

struct GeoValidity {
  std::optional<double> no_data;  // If all bands but alpha declare the same value.
  Image valid;                    // 0 where a mask band marks no data. Empty if there is none.
};

// The geospatial metadata of a TIFF, PNG or JPEG file. GDAL opens no file but that one and its
// `sidecars`, and writes none.
class GeoDataset {
 public:
  // `directory_offset` selects a page of a TIFF stack.
  GeoDataset(const std::filesystem::path& file, const Sidecars& sidecars,
             std::uint64_t directory_offset = 0);

  [[nodiscard]] Georeference ReadGeoreference() const;
  [[nodiscard]] GeoValidity ReadValidity(Rect window) const;

 private:
  std::shared_ptr<void> dataset_;
  std::filesystem::path mask_file_;
};

// Throws if a CRS definition in `text` gives the path or URL of a grid or init file, which PROJ
// would open. Does not load GDAL.
void RejectFileReferences(std::string_view text);

// Adds `georeference` to a complete TIFF file. Returns the contents of an .aux.xml file if GeoTIFF
// cannot hold the CRS, and otherwise an empty string.
[[nodiscard]] std::string WriteGeoreference(const std::filesystem::path& tiff,
                                            const Georeference& georeference);

}  // namespace fcnseg
