#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "predict/objects.h"

// Polygons without holes that reproduce a mask when they are filled in order, edges included.
namespace fcnseg {

struct PolygonOptions {
  // The label to use for each label of the mask. kIgnoreLabel is kept.
  std::vector<Label> label_mapping;
  // Fills the canvas. Its objects become polygons only where they may be holes.
  Label background = 0;
  // Smaller objects take the label with which they share the longest border.
  std::int64_t min_pixels = 1;
  // The maximum distance in pixels between a polygon and its object's border.
  double tolerance = 0;
};

struct LabeledPolygon {
  Label label = 0;
  Ring pixels;  // At least one vertex.
};

// `objects` cover an image of `size`. Adjacent polygons have identical vertices along their common
// border, so simplification opens no gap between them.
[[nodiscard]] std::vector<LabeledPolygon> TracePolygons(std::span<const Object> objects, Size size,
                                                        const PolygonOptions& options);

}  // namespace fcnseg
