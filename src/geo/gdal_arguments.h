#pragma once

#include <gdal.h>

#include <span>
#include <string>
#include <vector>

#include "geo/georeference.h"

namespace fcnseg {

// A null-terminated list, which points into `strings`.
[[nodiscard]] inline std::vector<const char*> ToStringList(std::span<const std::string> strings) {
  std::vector<const char*> list;
  for (const std::string& text : strings) list.push_back(text.c_str());
  list.push_back(nullptr);
  return list;
}

[[nodiscard]] inline std::vector<GDAL_GCP> ToGdalPoints(std::span<const ControlPoint> points) {
  char* const no_text = const_cast<char*>("");
  std::vector<GDAL_GCP> converted;
  for (const auto& [column, row, x, y, z] : points) {
    converted.push_back({no_text, no_text, column, row, x, y, z});
  }
  return converted;
}

}  // namespace fcnseg
