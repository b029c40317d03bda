#include "predict/labelme_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "predict/polygons.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

using Json = nlohmann::ordered_json;

std::string FormatJson(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// The end of the file, which has a fixed length.
std::string FormatChecksum(std::string_view preceding_text) {
  return fmt::format(",\n\"fcnseg_checksum\":\"{:016x}\"}}\n", HashOf(preceding_text));
}

// The classes of a draft, and the mapping from the model's labels to theirs.
struct DraftClasses {
  std::vector<LabelClass> classes;
  std::vector<Label> label_mapping;
  Label background = 0;
  bool draws_background = false;
};

Label FindLargestClass(const ObjectList& objects) {
  std::vector<std::int64_t> pixel_counts(objects.names.size());
  for (const Object& object : objects.all) {
    if (object.label != kIgnoreLabel) pixel_counts[object.label] += object.pixels;
  }
  return static_cast<Label>(std::ranges::max_element(pixel_counts) - pixel_counts.begin());
}

DraftClasses ChooseDraftClasses(const ObjectList& objects, const LabelTable& table) {
  const std::vector<bool>& chosen = objects.chosen;
  const auto omitted_count = std::ranges::count(chosen, false);
  const bool merges = omitted_count > 1;
  DraftClasses draft{.draws_background = omitted_count == 0};
  if (merges) draft.classes.push_back({.name = "background"});
  for (int label = 0; label < table.size(); ++label) {
    const LabelClass& entry = table.classes[label];
    if (merges && (!chosen[label] || NamesBackground(entry.name))) {
      draft.label_mapping.push_back(0);
      continue;
    }
    if (!chosen[label]) draft.background = static_cast<Label>(label);
    draft.label_mapping.push_back(static_cast<Label>(draft.classes.size()));
    draft.classes.push_back(entry);
    if (merges) draft.classes.back().values.clear();
  }
  if (draft.draws_background) draft.background = FindLargestClass(objects);
  return draft;
}

Json DescribeClasses(const DraftClasses& draft) {
  Json classes = Json::array();
  for (const auto& [name, colour, values] : draft.classes) {
    Json entry = {{"name", name}, {"color", ToHex(colour)}};
    if (!values.empty() && !values[0].is_colour()) entry["value"] = values[0].number();
    classes.push_back(std::move(entry));
  }
  return {{"background", draft.classes[draft.background].name}, {"classes", std::move(classes)}};
}

// LabelMe needs three vertices, and version 5 drops any that equals the first. So the first has its
// own position within its pixel if it is repeated.
Json FormatVertices(Ring pixels) {
  while (pixels.size() < 3) pixels.push_back(pixels.back());
  Json points = Json::array();
  for (const auto [x, y] : pixels) points.push_back({x + 0.5, y + 0.5});
  if (std::ranges::count(pixels, pixels[0]) > 1) points[0][0] = pixels[0].x + 0.25;
  return points;
}

std::string GetShapeLabel(Label label, const DraftClasses& draft) {
  if (label == kIgnoreLabel) return "__ignore__";
  const std::string& name = draft.classes[label].name;
  return label == draft.background && NamesBackground(name) ? "_background_" : name;
}

}  // namespace

std::string FormatLabelMeDraft(const ObjectList& objects, const LabelTable& table,
                               const std::filesystem::path& image, double tolerance) {
  const DraftClasses draft = ChooseDraftClasses(objects, table);
  std::vector<LabeledPolygon> polygons =
      TracePolygons(objects.all, objects.size,
                    {draft.label_mapping, draft.background, objects.min_pixels, tolerance});
  if (draft.draws_background) {
    const int right = objects.size.width - 1;
    const int bottom = objects.size.height - 1;
    polygons.insert(polygons.begin(),
                    {draft.background, {{0, 0}, {right, 0}, {right, bottom}, {0, bottom}}});
  }

  std::string text = FormatJson({{"version", "5.5.0"},
                                 {"flags", Json::object()},
                                 {"imagePath", image.string()},
                                 {"imageData", nullptr},
                                 {"imageHeight", objects.size.height},
                                 {"imageWidth", objects.size.width},
                                 {"fcnseg", DescribeClasses(draft)}});
  text.back() = ',';
  text += "\n\"shapes\":[";
  for (const char* separator = "\n"; auto& [label, pixels] : polygons) {
    text += std::exchange(separator, ",\n");
    text += FormatJson({{"label", GetShapeLabel(label, draft)},
                        {"points", FormatVertices(std::move(pixels))},
                        {"group_id", nullptr},
                        {"shape_type", "polygon"},
                        {"flags", Json::object()}});
  }
  text += "\n]";
  text += FormatChecksum(text);
  return text;
}

void RejectEditedDraft(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) return;
  const MappedFile mapped(file);
  const std::string_view text = AsText(mapped.bytes());
  const std::size_t checksum_length = std::min(FormatChecksum("").size(), text.size());
  if (text.ends_with(FormatChecksum(text.substr(0, text.size() - checksum_length)))) return;
  throw Error({file, "is not an unedited draft, and --overwrite never replaces a correction",
               "Delete the file to draft its image again, or give --out a new directory."});
}

}  // namespace fcnseg
