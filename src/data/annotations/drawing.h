#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/raster.h"

namespace fcnseg {

struct Point {
  double x = 0;
  double y = 0;
};

struct DrawnShape {
  enum class Kind : std::uint8_t {
    kPolygon,
    kRectangles,  // Two opposite corners for each.
    kCircle,      // The centre, and a point on the edge.
    kLine,        // Through all the points, 10 pixels wide.
    kRuns,        // Lengths outside and inside by turns, down one column after another.
  };
  Kind kind = Kind::kPolygon;
  std::string name;
  std::vector<Point> points;
  std::vector<std::uint32_t> runs;
  std::uint16_t value = 0;  // What it paints; set from its name once all names are known.
};

// One image's annotations.
struct Drawing {
  enum class Style : std::uint8_t {
    kLabelMe,  // As Pillow draws: corners are cut to whole pixels, and edges are inside.
    kCoco,     // As pycocotools does: a pixel is inside if its centre is, on a grid of fifths.
    kYolo,     // The same, from coordinates of 0 to 1.
  };
  Style style = Style::kLabelMe;
  Size size;  // Of the image, if the file says.
  std::vector<DrawnShape> shapes;
  // Two opposite corners of each object that has no outline. Such a box is ignored, where no shape
  // covers it.
  std::vector<std::pair<Point, Point>> unknown_boxes;
  std::string background;  // The class under the shapes, which only a model's draft names.
  std::uint16_t background_value = 0;

  [[nodiscard]] bool is_draft() const { return !background.empty(); }
};

// The name of shapes that mark pixels to ignore.
inline constexpr const char* kIgnoredShape = "__ignore__";

// Throws Error, without a file, if it is absurd.
[[nodiscard]] Point CheckedPoint(double x, double y);

// Paints the shapes over the background. LabelMe's go in order. YOLO's go by decreasing area, as in
// Ultralytics. COCO's order has no meaning, so a shape that later ones would hide comes out on top.
// Runs must cover `size` exactly.
[[nodiscard]] Raster<std::uint16_t> Render(const Drawing& drawing, Size size);

}  // namespace fcnseg
