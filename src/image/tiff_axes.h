#pragma once

#include <string>
#include <vector>

#include "base/numeric.h"

// Which planes of a microscopy TIFF are the channels of one image, from its ImageDescription.
namespace fcnseg {

// For each image, the indices of its planes in channel order.
using PlaneGroups = std::vector<std::vector<Index>>;

// The number of planes that an ImageJ or tifffile description declares; 0 for any other.
[[nodiscard]] Index GetDeclaredPlaneCount(const std::string& description, int samples_per_pixel);

// Reads ImageJ's, OME's and tifffile's descriptions. Empty if each plane is an image of its own.
// Throws Error, without a file, if OME metadata lists channels that the file lacks.
[[nodiscard]] PlaneGroups GroupChannelPlanes(const std::string& description, int samples_per_pixel,
                                             Index plane_count);

}  // namespace fcnseg
