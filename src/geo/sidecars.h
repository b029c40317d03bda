#pragma once

#include <filesystem>

namespace fcnseg {

// The files beside an image that describe it to GIS tools. A path is empty if there is none.
struct Sidecars {
  std::filesystem::path world_file;  // For a.tif: a.tfw, a.tifw or a.wld.
  std::filesystem::path aux_xml;     // a.tif.aux.xml
  std::filesystem::path mask;        // a.tif.msk
};

// Does not load GDAL, nor list the directory.
[[nodiscard]] Sidecars FindSidecars(const std::filesystem::path& image);

}  // namespace fcnseg
