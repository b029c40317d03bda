#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "data/annotations/drawing.h"
#include "data/annotations/formats.h"
#include "data/annotations/json_file.h"
#include "data/gather.h"
#include "data/labels/repeated_names.h"
#include "data/layout/names.h"
#include "data/layout/rivalry.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Refuse(std::string cause) {
  throw Error({.cause = std::move(cause), .remedy = "Export the annotations again."});
}

// Each number is a signed difference from the last but one, in groups of five bits, lowest first.
// A character is 48 plus a group, plus 32 if more groups follow.
std::vector<std::uint32_t> ExpandRuns(std::string_view text) {
  std::vector<std::uint32_t> runs;
  std::int64_t number = 0;
  int bits = 0;
  for (const char c : text) {
    const std::int64_t group = c - '0';
    if (group < 0 || group > 63 || bits > 35) Refuse("has damaged run lengths");
    number |= (group % 32) << bits;
    bits += 5;
    if (group >= 32) continue;
    if (group >= 16) number -= std::int64_t{1} << bits;
    if (runs.size() > 2) number += runs[runs.size() - 2];
    runs.push_back(static_cast<std::uint32_t>(std::exchange(number, 0)));
    bits = 0;
  }
  return runs;
}

void AddRuns(JsonValue rle, const std::string& name, Drawing& drawing) {
  DrawnShape shape{.kind = DrawnShape::Kind::kRuns, .name = name};
  const JsonValue counts = rle["counts"];
  if (counts.is_string()) {
    shape.runs = ExpandRuns(counts.get_string());
  } else {
    for (const JsonValue run : counts.get_array()) {
      shape.runs.push_back(static_cast<std::uint32_t>(run.get_uint64().value()));
    }
  }
  const auto side = [&](int place) {
    return ParseNumber<double>(simdjson::minify(rle["size"].at(place))).value_or(0);
  };
  const Point corner = CheckedPoint(side(1), side(0));
  const Size size{static_cast<int>(corner.x), static_cast<int>(corner.y)};
  if (drawing.size.area() == 0) drawing.size = size;
  if (size != drawing.size || size.area() == 0 ||
      std::accumulate(shape.runs.begin(), shape.runs.end(), std::int64_t{0}) != size.area()) {
    Refuse("has run lengths that do not fill its image");
  }
  drawing.shapes.push_back(std::move(shape));
}

void AddPolygon(JsonValue numbers, const std::string& name, Drawing& drawing) {
  DrawnShape shape{.name = name};
  std::optional<double> x;
  for (const JsonValue number : numbers.get_array()) {
    if (x) shape.points.push_back(CheckedPoint(*x, number.get_double()));
    x = x ? std::nullopt : std::optional(number.get_double().value());
  }
  if (x) Refuse("has a polygon with an odd number of coordinates");
  if (shape.points.size() >= 3) drawing.shapes.push_back(std::move(shape));
}

// Says whether the annotation has an outline.
bool AddOutline(JsonValue annotation, const std::string& name, Drawing& drawing) {
  JsonValue outline;
  if (annotation["segmentation"].get(outline) != simdjson::SUCCESS) return false;
  if (outline.is_object()) AddRuns(outline, name, drawing);
  if (!outline.is_array()) return outline.is_object();
  const std::size_t before = drawing.shapes.size();
  if (outline.at(0).is_number()) {
    AddPolygon(outline, name, drawing);
  } else {
    for (const JsonValue part : outline.get_array()) AddPolygon(part, name, drawing);
  }
  return drawing.shapes.size() > before;
}

class CocoFile {
 public:
  CocoFile(const fs::path& file, const AnnotationSources& sources)
      : file_(file), sources_(sources) {}

  Reading Read(JsonValue json) {
    Reading reading{.parts = {file_.lexically_proximate(sources_.file_tree.root).string()}};
    if (!json["images"].is_array() || !json["annotations"].is_array() ||
        !json["categories"].is_array())
      return reading;
    std::set<std::string> used_names;
    for (const JsonValue category : json["categories"].get_array()) {
      const std::string id = TextOf(category, "id");
      const std::string name(Trim(TextOf(category, "name")));
      // Roboflow's first category only heads the others, and may have the name of one.
      const bool heading = id == "0" && TextOf(category, "supercategory") == "none";
      names_.try_emplace(id, heading ? name : MakeUniqueName(name, used_names));
    }
    for (const JsonValue image : json["images"].get_array()) AddImage(image);
    for (const JsonValue annotation : json["annotations"].get_array()) {
      try {
        AddAnnotation(annotation);
      } catch (const Error& error) {
        findings_.errors.push_back(
            {file_,
             fmt::format("annotation {} {}", TextOf(annotation, "id"), error.problem().cause),
             error.problem().remedy});
      }
    }
    std::erase_if(pairs_, [](const Pair& pair) { return pair.image.empty(); });
    reading.pairs = std::move(pairs_);
    reading.drawn_classes = Classes(json);
    reading.findings = std::move(findings_);
    return reading;
  }

 private:
  void AddImage(JsonValue image) {
    const std::string name = TextOf(image, "file_name");
    const auto side = [&](const char* key) {
      return ParseNumber<double>(TextOf(image, key)).value_or(0);
    };
    const Point corner = CheckedPoint(side("width"), side("height"));
    Pair pair{.mask = file_, .split = split_, .drawing = std::make_shared<Drawing>()};
    *pair.drawing = {Drawing::Style::kCoco,
                     {static_cast<int>(corner.x), static_cast<int>(corner.y)}};
    if (!drawings_.emplace(TextOf(image, "id"), pair.drawing).second) {
      Refuse(fmt::format("gives the id {} to two images", TextOf(image, "id")));
    }
    if (const auto found = sources_.index.FindAnywhere(name, file_.parent_path(), split_)) {
      pair.image = sources_.images[*found];
      if (pair.split.empty()) pair.split = sources_.SplitOf(pair.image);
    } else {
      findings_.warnings.push_back(
          {file_, fmt::format("lists {}, which is no one image here and is left out", name),
           "Put the images in the data set's folder."});
    }
    pairs_.push_back(std::move(pair));
  }

  void AddAnnotation(JsonValue annotation) {
    const auto drawing = drawings_.find(TextOf(annotation, "image_id"));
    if (drawing == drawings_.end()) {
      return findings_.warnings.push_back(
          {file_,
           fmt::format("annotation {} is of an image that it does not list",
                       TextOf(annotation, "id")),
           "Such an annotation is left out."});
    }
    const auto name = names_.find(TextOf(annotation, "category_id"));
    if (name == names_.end()) Refuse("has a category that the file does not list");
    used_.insert(name->first);
    if (AddOutline(annotation, name->second, *drawing->second) || !annotation["bbox"].is_array()) {
      return;
    }

    const auto box = [&](int place) { return annotation["bbox"].at(place).get_double().value(); };
    if (annotation["bbox"].get_array().size() != 4) return;
    drawing->second->unknown_boxes.emplace_back(CheckedPoint(box(0), box(1)),
                                                CheckedPoint(box(0) + box(2), box(1) + box(3)));
    findings_.warnings.push_back(
        {file_, fmt::format("annotation {} has a box but no outline", TextOf(annotation, "id")),
         kBoxRemedy});
  }

  // By id, less any that only heads the others, as the first of Roboflow's does.
  [[nodiscard]] std::vector<DrawnClass> Classes(JsonValue json) const {
    std::set<std::string> parents;
    for (const JsonValue category : json["categories"].get_array()) {
      parents.insert(TextOf(category, "supercategory"));
    }
    std::vector<DrawnClass> classes;
    for (const JsonValue category : json["categories"].get_array()) {
      const std::string id = TextOf(category, "id");
      const std::string& name = names_.at(id);
      const bool heading = TextOf(category, "supercategory") == "none" && parents.contains(name);
      if (!heading || used_.contains(id)) {
        classes.push_back({name, ParseNumber<int>(id).value_or(0)});
      }
    }
    std::ranges::stable_sort(classes, {}, &DrawnClass::id);
    return classes;
  }

  const fs::path& file_;
  const AnnotationSources& sources_;
  std::string split_ = sources_.SplitOf(file_ / "images");  // The file's own name counts.
  std::unordered_map<std::string, std::string> names_;
  std::unordered_map<std::string, std::shared_ptr<Drawing>> drawings_;
  std::set<std::string> used_;
  std::vector<Pair> pairs_;
  Findings findings_;
};

// Files of instances come first, and one of a split before one of all the images.
auto Merit(const Reading& file) {
  const std::string name = Lowercase(file.pairs[0].mask.filename().string());
  const bool whole = file.pairs[0].split.empty() || name.contains("trainval");
  return std::pair(!name.contains("keypoints"), !whole);
}

// Drops the files that have no outlines if others do, and those whose images a better file covers.
void SettleFiles(std::vector<Reading>& files, const fs::path& root, Findings& findings) {
  const auto unused = [&](const Reading& file) {
    findings.warnings.push_back(
        {file.pairs[0].mask, "is unused",
         "To use it, name it under 'annotations' in dataset.yaml, with 'images'."});
    return true;
  };
  if (std::ranges::any_of(files, CountOutlined)) {
    std::erase_if(files,
                  [&](const Reading& file) { return CountOutlined(file) == 0 && unused(file); });
  }
  std::ranges::stable_sort(files, std::greater(), Merit);
  std::map<std::string, const Reading*> owners;
  std::set<const Reading*> covered;
  for (const Reading& file : files) {
    const auto is_owned = [&](const Pair& pair) { return owners.contains(pair.image.string()); };
    if (2 * std::ranges::count_if(file.pairs, is_owned) > std::ssize(file.pairs)) {
      const Reading& owner = *owners.at(std::ranges::find_if(file.pairs, is_owned)->image.string());
      if (Merit(owner) != Merit(file)) {
        covered.insert(&file);
        continue;
      }
      if (owner.pairs[0].split == file.pairs[0].split) {
        const fs::path& first = owner.pairs[0].mask;
        const fs::path& second = file.pairs[0].mask;
        throw AmbiguityError(
            root,
            fmt::format("has both {} and {} for the same images", owner.parts[0], file.parts[0]),
            {ExcludeLine({second}, root), ExcludeLine({first}, root)});
      }
    }
    for (const Pair& pair : file.pairs) owners.emplace(pair.image.string(), &file);
  }
  std::erase_if(files,
                [&](const Reading& file) { return covered.contains(&file) && unused(file); });
}

}  // namespace

Reading ReadCoco(const std::vector<fs::path>& files, const AnnotationSources& sources) {
  Reading reading{.format = "COCO"};
  // One at a time, since parsing takes several times a file's size.
  SerialFor serial;
  std::vector<Reading> parts =
      Gather(std::ssize(files), serial, reading.findings, [&](Index i, Findings&) {
        return ReadJson(files[i],
                        [&](JsonValue json) { return CocoFile(files[i], sources).Read(json); });
      });
  std::erase_if(parts, [&](const Reading& part) {
    if (!part.pairs.empty()) return false;
    reading.findings.warnings.push_back({sources.file_tree.root / part.parts[0],
                                         "annotates no image that is here",
                                         "Put the images in the data set's folder."});
    return true;
  });
  SettleFiles(parts, sources.file_tree.root, reading.findings);
  for (Reading& part : parts) {
    reading.parts.push_back(part.parts[0]);
    std::ranges::move(part.pairs, std::back_inserter(reading.pairs));
    std::ranges::move(part.drawn_classes, std::back_inserter(reading.drawn_classes));
    reading.findings.Add(std::move(part.findings));
  }
  return reading;
}

}  // namespace fcnseg
