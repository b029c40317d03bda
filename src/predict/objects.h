#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/rect.h"

// Connected objects and their outlines, from a mask that is never held whole.
namespace fcnseg {

// Equal pixels in a row.
struct Run {
  int y = 0;
  int begin = 0;
  int end = 0;
  Label label = 0;
};

// Pixels of one label that are joined by their sides.
struct Object {
  Label label = 0;
  std::span<const Run> runs;  // Row by row, from the left.
  std::int64_t pixels = 0;
  Rect box;
  std::array<double, 2> centre{};  // With the image's corner at 0, 0.
};

class ObjectFinder {
 public:
  // The next rows of the mask.
  void Add(const LabelMap& rows);

  // Call once. The objects come in the order of their first pixels, and point into this finder.
  [[nodiscard]] std::vector<Object> Finish();

 private:
  Index Root(Index run);

  std::vector<Run> runs_;
  std::vector<Index> parents_;  // By run: an earlier run of its object, or itself.
  Index row_above_ = 0;         // Its first run.
  int height_ = 0;
};

// A point of the grid between pixels, or a pixel.
struct Vertex {
  int x = 0;
  int y = 0;

  bool operator==(const Vertex&) const = default;
};
// A closed line, whose first vertex is not repeated.
using Ring = std::vector<Vertex>;

// Along the sides of the object's pixels, with the object on the right as the image is shown: the
// outer ring, and then each hole. No ring touches itself.
[[nodiscard]] std::vector<Ring> Outline(const Object& object);

}  // namespace fcnseg
