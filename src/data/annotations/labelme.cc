#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <set>

#include "base/text.h"
#include "data/annotations/annotations.h"
#include "data/annotations/drawing.h"
#include "data/annotations/formats.h"
#include "data/annotations/json_file.h"
#include "data/gather.h"
#include "image/mask.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr double kPointRadius = 5;

Decoded DecodeBase64Image(std::string text) {
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r'; });
  std::vector<std::byte> bytes(text.size() / 4 * 3 + 3);
  const int count = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                    reinterpret_cast<const unsigned char*>(text.data()),
                                    static_cast<int>(std::min<std::size_t>(text.size(), INT_MAX)));
  if (count < 0) ThrowCorrupt("an image in it is not base64");
  return DecodeBytes(std::span(bytes).first(count));
}

// A bitmap whose corner is at `corner`, as a rectangle for each run.
std::vector<Point> BitmapRectangles(const std::string& base64, Point corner) {
  std::vector<Point> points;
  ToMask(DecodeBase64Image(base64)).ForEachRun([&](int x, int y, int length, std::uint32_t code) {
    if (code == 0) return;
    const Point start{std::trunc(corner.x) + x, std::trunc(corner.y) + y};
    points.insert(points.end(), {start, {start.x + length - 1, start.y}});
  });
  return points;
}

// Has no value if there are too few points to cover anything.
std::optional<DrawnShape> ReadShape(JsonValue json) {
  using Kind = DrawnShape::Kind;
  DrawnShape shape{.name = std::string(Trim(TextOf(json, "label")))};
  std::vector<Point>& points = shape.points;
  for (const JsonValue point : json["points"].get_array()) {
    points.push_back(CheckedPoint(point.at(0).get_double(), point.at(1).get_double()));
  }
  if (shape.name.empty()) shape.name = kIgnoredShape;
  const std::string type = Lowercase(Trim(TextOf(json, "shape_type")));
  if (points.empty()) return std::nullopt;
  if (type == "point") {
    points = {points[0], {points[0].x + kPointRadius, points[0].y}};
    shape.kind = Kind::kCircle;
  } else if (type == "mask") {
    points = BitmapRectangles(TextOf(json, "mask"), points[0]);
    shape.kind = Kind::kRectangles;
  } else if (type == "circle") {
    shape.kind = Kind::kCircle;
  } else if (type == "line" || type == "linestrip") {
    shape.kind = Kind::kLine;
  } else if (type == "rectangle") {
    // Some tools that write this format give all four corners.
    if (points.size() == 2) shape.kind = Kind::kRectangles;
  } else if (!type.empty() && type != "polygon" && type != "oriented_rectangle" &&
             type != "rotation") {
    throw Error({.cause = fmt::format("has a shape of the unknown type '{}'", type),
                 .remedy = "Draw it again as a polygon."});
  }
  if (points.size() < (shape.kind == Kind::kPolygon ? 3 : 2)) return std::nullopt;
  return shape;
}

// Renamed and copied files keep their old imagePath, so the name of the file itself comes first.
fs::path FindImage(const fs::path& file, JsonValue json, const AnnotationSources& sources) {
  const std::string written = TextOf(json, "imagePath");
  const fs::path folder = file.parent_path();
  const bool same_stem = WrittenPath(written).stem() == file.stem();
  auto found = sources.index.FindAnywhere(same_stem ? written : file.stem().string(), folder);
  if (!found && !written.empty()) found = sources.index.FindAnywhere(written, folder);
  if (found) return sources.images[*found];
  return json["imageData"].is_string() ? file : fs::path();
}

bool IsPredictedMask(const fs::path& file) {
  const std::string extension = file.extension().string();
  if (extension != ".png" && extension != ".tif") return false;
  return Decode(file, {.window = {.size = {1, 1}}}).tags.contains("fcnseg.labels");
}

// In the output directory of `predict`, the image file with a draft's stem is its predicted mask.
// So the file at imagePath comes first, even outside the data set's directory, unless the draft was
// renamed or lies beside a copy of it.
fs::path FindDraftImage(const fs::path& file, JsonValue json, const AnnotationSources& sources) {
  fs::path nearest = FindImage(file, json, sources);
  const bool has_file = HasImageExtension(nearest);
  fs::path written = Settled(file.parent_path() / WrittenPath(TextOf(json, "imagePath")));
  const bool renamed = written.stem() != file.stem() && written.filename() != file.stem();
  if (!fs::is_regular_file(written) || (renamed && has_file)) {
    if (!has_file || !IsPredictedMask(nearest)) return nearest;
    if (json["imageData"].is_string()) return file;
    throw Error({.cause = fmt::format("is a draft for {}, which is missing", written.string()),
                 .remedy = "Move the image back, or move the draft beside its image."});
  }
  if (has_file && fs::file_size(nearest) == fs::file_size(written)) return nearest;
  const fs::path& root = sources.image_tree.root;
  const fs::path relative = fs::proximate(written, root);
  if (*relative.begin() == "..") return written;
  const auto found = sources.index.Find(relative.string(), root);
  return found ? sources.images[*found] : fs::path();
}

// Reads the key "fcnseg" of a file that `predict --labelme` wrote.
std::vector<DrawnClass> ReadDraftClasses(JsonValue draft, Drawing& drawing) {
  std::vector<DrawnClass> classes;
  for (const JsonValue entry : draft["classes"].get_array()) {
    const std::optional<MaskValue> color = MaskValue::Parse(TextOf(entry, "color"));
    classes.push_back({.name = std::string(Trim(TextOf(entry, "name"))),
                       .id = ParseNumber<int>(TextOf(entry, "value")).value_or(-1),
                       .color = color.transform(&MaskValue::colour),
                       .from_model = true});
  }
  drawing.background = Trim(TextOf(draft, "background"));
  if (!drawing.is_draft() ||
      !std::ranges::contains(classes, drawing.background, &DrawnClass::name)) {
    throw Error({.cause = fmt::format("has fcnseg.background='{}', which fcnseg.classes lacks",
                                      drawing.background),
                 .remedy = "Name one of the listed classes, or delete the key 'fcnseg'."});
  }
  return classes;
}

struct LabelMeFile {
  Pair pair;
  std::vector<DrawnClass> draft_classes;
};

LabelMeFile ReadFile(const fs::path& file, JsonValue json, const AnnotationSources& sources,
                     Findings& findings) {
  const auto side = [&](const char* key) {
    return ParseNumber<int>(TextOf(json, key)).value_or(0);
  };
  LabelMeFile result{.pair = {.mask = file, .drawing = std::make_shared<Drawing>()}};
  Pair& pair = result.pair;
  const bool is_draft = json["fcnseg"].is_object();
  if (is_draft) result.draft_classes = ReadDraftClasses(json["fcnseg"], *pair.drawing);
  pair.image = is_draft ? FindDraftImage(file, json, sources) : FindImage(file, json, sources);
  pair.drawing->size = {side("imageWidth"), side("imageHeight")};
  for (const JsonValue item : json["shapes"].get_array()) {
    if (auto shape = ReadShape(item)) {
      pair.drawing->shapes.push_back(std::move(*shape));
    } else {
      findings.warnings.push_back(
          {file, fmt::format("has a shape '{}' with too few points", TextOf(item, "label")),
           "Such a shape covers nothing: finish it or delete it."});
    }
  }
  if (pair.image.empty()) {
    findings.warnings.push_back(
        {file, "has no image and is left out", "Put the image beside its annotation file."});
    return result;
  }
  pair.split = sources.SplitOf(pair.image);
  if (pair.split.empty()) pair.split = sources.SplitOf(file);
  return result;
}

}  // namespace

Reading ReadLabelMe(const std::vector<fs::path>& files, const AnnotationSources& sources) {
  Reading reading{.format = "LabelMe", .parts = {Counted(std::ssize(files), "JSON file")}};
  std::vector<LabelMeFile> contents = Gather(
      std::ssize(files), sources.parallel, reading.findings, [&](Index i, Findings& findings) {
        return ReadJson(
            files[i], [&](JsonValue json) { return ReadFile(files[i], json, sources, findings); });
      });
  // The model with the most classes numbers them, as drafts may come from several models.
  std::ranges::stable_sort(contents, std::greater(),
                           [](const LabelMeFile& file) { return file.draft_classes.size(); });
  std::set<std::string> names;
  for (auto& [pair, draft_classes] : contents) {
    if (pair.image.empty()) continue;
    reading.pairs.push_back(std::move(pair));
    std::ranges::copy_if(draft_classes, std::back_inserter(reading.drawn_classes),
                         [&](const DrawnClass& entry) { return names.insert(entry.name).second; });
  }
  if (sources.legend) {
    for (const Legend::Entry& entry : sources.legend->entries) {
      reading.drawn_classes.push_back({entry.name});
    }
  }
  return reading;
}

Decoded DecodeEmbeddedImage(const fs::path& file) {
  return ReadJson(file,
                  [](JsonValue json) { return DecodeBase64Image(TextOf(json, "imageData")); });
}

}  // namespace fcnseg
