#pragma once

#include <vector>

#include "image/decoded.h"
#include "image/page.h"

// Both throw Error without a file.
namespace fcnseg {

// The images of a TIFF file, without thumbnails and pyramid levels. Planes that ImageJ or OME
// metadata declares as channels make one page. A single page has the number 0.
[[nodiscard]] std::vector<Page> FindTiffPages(Bytes bytes);

// Decodes `page.window`, or the whole page if that is empty. The time does not depend on the number
// of pages in the file.
[[nodiscard]] Decoded DecodeTiffPage(Bytes bytes, const Page& page);

}  // namespace fcnseg
