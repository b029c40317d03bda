#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/atomic_file.h"
#include "geo/ground_area.h"
#include "predict/objects.h"

// A mask's objects as tables and as polygons.
namespace fcnseg {

// All the objects of one image, and which of them are wanted.
struct ObjectList {
  std::vector<Object> all;
  Size size;
  const Georeference& georeference;
  const std::vector<std::string>& names;  // By class.
  const std::vector<bool>& chosen;
  std::int64_t min_pixels = 1;
  GroundArea ground_area{georeference, size};

  [[nodiscard]] bool Wants(const Object& object) const {
    return object.label != kIgnoreLabel && chosen[object.label] && object.pixels >= min_pixels;
  }
  // In square meters, or 0 if the image is not on a map.
  [[nodiscard]] double MeasureArea(const Object& object) const;
};

inline constexpr std::string_view kAreasHeading =
    "image,class,pixels,share,area,objects,mean_object_pixels,largest_object_pixels\n";
inline constexpr std::string_view kObjectsHeading =
    "image,class,object,pixels,area,x,y,left,top,width,height\n";

[[nodiscard]] std::string AreaRows(const std::string& image, const ObjectList& objects);
[[nodiscard]] std::string ObjectRows(const std::string& image, const ObjectList& objects);

}  // namespace fcnseg
