#include "report/line_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/html.h"

namespace fcnseg {
namespace {

// From 0 to a round number, in up to five round steps.
struct Axis {
  Axis(double most, double first_pixel, double last_pixel) : first(first_pixel), last(last_pixel) {
    const double power = std::pow(10, std::floor(std::log10(most / 5)));
    for (const double factor : {10, 5, 2, 1}) {
      if (5 * factor * power >= most) step = factor * power;
    }
    ticks = static_cast<int>(std::ceil(most / step));
  }

  [[nodiscard]] double Pixel(double value) const {
    return std::lerp(first, last, value / (ticks * step));
  }

  double first;
  double last;
  double step = 1;
  int ticks = 1;
};

}  // namespace

std::string LineChart(const Curve& curve) {
  Curve::Point most{5, 1e-9};
  for (const auto [step, value] : curve.points) {
    most = {std::max(most.step, step), std::max(most.value, value)};
  }
  const Axis x(most.step, 48, 310);
  const Axis y(most.value, 170, 10);

  std::string drawing = R"(<text x="179" y="202" text-anchor="middle">step</text>)";
  for (int tick = 0; tick <= x.ticks; ++tick) {
    drawing += fmt::format(R"(<text x="{:.1f}" y="186" text-anchor="middle">{:g}</text>)",
                           x.Pixel(tick * x.step), tick * x.step);
  }
  for (int tick = 0; tick <= y.ticks; ++tick) {
    drawing += fmt::format(
        R"(<path class="grid" d="M48 {0:.1f}H310"/><text x="42" y="{0:.1f}" dy="4" text-anchor="end">{1:g}</text>)",
        y.Pixel(tick * y.step), tick * y.step);
  }
  std::string line;
  for (const auto [step, value] : curve.points) {
    line += fmt::format("{:.1f},{:.1f} ", x.Pixel(step), y.Pixel(value));
    drawing += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>step {:.0f}: {:.4g}</title></circle>)",
        x.Pixel(step), y.Pixel(value), step, value);
  }
  return fmt::format(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 330 208">{}<polyline points="{}"/></svg></figure>)",
      Escaped(curve.title), drawing, line);
}

}  // namespace fcnseg
