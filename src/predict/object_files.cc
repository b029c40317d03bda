#include "predict/object_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "geo/coordinates.h"

namespace fcnseg {
namespace {

// An apostrophe keeps a spreadsheet from running a name as a formula.
std::string CsvText(const std::string& text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string FormatArea(const ObjectList& objects, double area) {
  return objects.ground_area.is_known() ? fmt::format("{:.12g}", area) : "";
}

}  // namespace

double ObjectList::MeasureArea(const Object& object) const {
  if (!ground_area.is_known()) return 0;
  double area = 0;
  for (const Run& run : object.runs) area += ground_area.MeasureRun(run.y, run.begin, run.end);
  return area;
}

std::string AreaRows(const std::string& image, const ObjectList& objects) {
  struct Tally {
    std::int64_t pixels = 0, objects = 0, object_pixels = 0, largest = 0;
    double area = 0;
  };
  std::vector<Tally> tallies(objects.names.size());
  double labelled = 0;
  for (const Object& object : objects.all) {
    if (object.label == kIgnoreLabel) continue;
    Tally& tally = tallies[object.label];
    tally.pixels += object.pixels;
    tally.area += objects.MeasureArea(object);
    labelled += static_cast<double>(object.pixels);
    if (!objects.Wants(object)) continue;
    ++tally.objects;
    tally.object_pixels += object.pixels;
    tally.largest = std::max(tally.largest, object.pixels);
  }
  std::string rows;
  for (std::size_t c = 0; c < tallies.size(); ++c) {
    const auto [pixels, count, object_pixels, largest, area] = tallies[c];
    const std::string sizes =
        count == 0
            ? ","
            : fmt::format("{:.1f},{}",
                          static_cast<double>(object_pixels) / static_cast<double>(count), largest);
    rows += fmt::format("{},{},{},{:.6g},{},{},{}\n", CsvText(image), CsvText(objects.names[c]),
                        pixels, static_cast<double>(pixels) / std::max(labelled, 1.0),
                        FormatArea(objects, area), objects.chosen[c] ? std::to_string(count) : "",
                        sizes);
  }
  return rows;
}

std::string ObjectRows(const std::string& image, const ObjectList& objects) {
  const PixelTransformer to_map(objects.georeference);
  std::string rows;
  for (Index number = 0; const Object& object : objects.all) {
    if (!objects.Wants(object)) continue;
    const MapPoint center = to_map.Apply(object.centre[0], object.centre[1]);
    const auto [left, top, size] = object.box;
    rows += fmt::format("{},{},{},{},{},{:.10g},{:.10g},{},{},{},{}\n", CsvText(image),
                        CsvText(objects.names[object.label]), ++number, object.pixels,
                        FormatArea(objects, objects.MeasureArea(object)), center.x, center.y, left,
                        top, size.width, size.height);
  }
  return rows;
}

}  // namespace fcnseg
