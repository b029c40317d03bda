#pragma once

#include <cstdint>
#include <vector>

#include "base/rect.h"

namespace fcnseg {

// One stored image of a TIFF file.
struct TiffPlane {
  std::uint64_t directory_offset = 0;
  // Added to the directory's strip offsets: ImageJ can store a stack behind one directory.
  std::uint64_t strip_shift = 0;

  auto operator<=>(const TiffPlane&) const = default;
};

// One picture of a file. The default is the whole of a file that is not a stack.
struct Page {
  int number = 0;            // From 1 in a stack.
  std::uint64_t offset = 0;  // Of its TIFF directory, so that no other page need be read.
  Rect window;               // Of a big raster; otherwise empty.
  // Its channels in order, where ImageJ or OME metadata defines the page. Empty where the page is
  // the directory at `offset`.
  std::vector<TiffPlane> planes;

  [[nodiscard]] bool is_window() const { return window.size.area() > 0; }
  auto operator<=>(const Page&) const = default;
};

}  // namespace fcnseg
