#pragma once

#include <string>
#include <vector>

namespace fcnseg {

struct Curve {
  struct Point {
    double step = 0;
    double value = 0;
  };
  std::string title;
  std::vector<Point> points;  // By rising step. Nothing is negative.
};

// A <figure> with an SVG drawing, whose axes start at zero.
[[nodiscard]] std::string LineChart(const Curve& curve);

}  // namespace fcnseg
