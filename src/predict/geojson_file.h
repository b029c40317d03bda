#pragma once

#include "predict/object_files.h"

namespace fcnseg {

// In the map's coordinates if the image has them, and otherwise in pixels. With `wgs84`, in
// longitude and latitude as RFC 7946 requires. Throws Error.
void WriteGeoJson(const ObjectList& objects, bool wgs84, AtomicFile& file);

// Throws Error, without a file, unless pixels can be transformed to WGS 84.
void RequireWgs84Transform(const Georeference& georeference);

}  // namespace fcnseg
