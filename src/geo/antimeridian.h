#pragma once

#include <vector>

#include "geo/coordinates.h"

namespace fcnseg {

// Its last point repeats the first.
using MapRing = std::vector<MapPoint>;
// The outer ring, and then each hole.
using MapPolygon = std::vector<MapRing>;

// Cuts a polygon in degrees into parts with longitudes from -180 to 180, as RFC 7946 asks. No edge
// may span 180 degrees or more. A ring around a pole is closed along that pole.
[[nodiscard]] std::vector<MapPolygon> CutAtAntimeridian(MapPolygon polygon);

}  // namespace fcnseg
