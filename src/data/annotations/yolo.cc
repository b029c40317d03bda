#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "data/annotations/drawing.h"
#include "data/annotations/formats.h"
#include "data/annotations/yolo_tasks.h"
#include "data/gather.h"
#include "data/labels/repeated_names.h"
#include "data/layout/names.h"
#include "data/layout/ultralytics_layout.h"
#include "data/text_lines.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;
using Names = std::map<int, std::string>;

std::string NumberedName(int number) { return fmt::format("class_{}", number); }

// What a label file's path shares with its image's: the words that do not name a role.
std::string KeyOf(const fs::path& folder, const fs::path& root) {
  const FolderMeaning meaning = ReadFolderName(folder.lexically_relative(root));
  std::string key = meaning.split;
  for (const std::string& word : meaning.rest) key += '/' + word;
  return key + "//";
}

// An image and the file that labels it, which is empty if there is none. Folders with no label
// files at all are an unlabelled split, not pictures of background.
std::vector<Pair> FindLabelFiles(const AnnotationSources& sources) {
  std::unordered_map<std::string, const fs::path*> files;
  for (const Folder& folder : sources.file_tree.folders) {
    const std::string key = KeyOf(folder.path, sources.file_tree.root);
    const bool usual = std::ranges::contains(folder.path, fs::path("labels"));
    for (const fs::path& file : folder.others) {
      if (Lowercase(file.extension().string()) != ".txt") continue;
      const fs::path*& known = files[key + Lowercase(file.stem().string())];
      if (known == nullptr || usual) known = &file;
    }
  }
  std::vector<Pair> pairs;
  for (const Folder& folder : sources.image_tree.folders) {
    const Role role = ReadFolderName(folder.path.filename()).role;
    if (folder.path != sources.image_tree.root && role == Role::kOther) continue;
    const std::string key = KeyOf(folder.path, sources.image_tree.root);
    std::vector<Pair> here;
    for (const fs::path& image : folder.images) {
      const auto file = files.find(key + Lowercase(image.stem().string()));
      here.push_back(
          {image, file == files.end() ? fs::path() : *file->second, sources.SplitOf(image)});
    }
    if (std::ranges::all_of(here, [](const Pair& pair) { return pair.mask.empty(); })) continue;
    std::ranges::move(here, std::back_inserter(pairs));
  }
  return pairs;
}

void ReadLine(const Line& line, const Names& names, Pair& pair, Findings& findings) {
  const auto fail = [&](const std::string& cause) {
    return Error({pair.mask, fmt::format("line {}: {}", line.number, cause),
                  "Each line is a class number, then x and y from 0 to 1 for each corner."});
  };
  std::vector<double> numbers;
  for (const std::string_view word : Split(line.text, " \t")) {
    const auto number = ParseNumber<double>(word);
    if (!number) throw fail(fmt::format("'{}' is not a number", word));
    numbers.push_back(*number);
  }
  if (numbers.size() < 5) throw fail("there are too few numbers");
  const bool whole =
      numbers[0] >= 0 && numbers[0] < kMaxClasses - 1 && numbers[0] == std::floor(numbers[0]);
  const int number = whole ? static_cast<int>(numbers[0]) : -1;
  if (!whole || (!names.empty() && !names.contains(number))) {
    throw fail(fmt::format("there is no class {}", numbers[0]));
  }

  // A last number of its own is a model's confidence.
  DrawnShape shape{.name = names.empty() ? NumberedName(number) : names.at(number)};
  for (std::size_t i = 2; i < numbers.size(); i += 2) {
    const Point point{numbers[i - 1], numbers[i]};
    const bool near = std::abs(point.x - 0.5) <= 1 && std::abs(point.y - 0.5) <= 1;
    if (!near) {
      throw fail(fmt::format("({}, {}) is far outside the image", point.x, point.y));
    }
    shape.points.push_back(point);
  }
  if (shape.points.size() > 2) return pair.drawing->shapes.push_back(std::move(shape));
  const auto [x, y] = shape.points[0];
  const auto [width, height] = shape.points[1];
  pair.drawing->unknown_boxes.emplace_back(Point{x - width / 2, y - height / 2},
                                           Point{x + width / 2, y + height / 2});
  findings.warnings.push_back(
      {pair.mask, fmt::format("line {} is a box, not an outline", line.number), kBoxRemedy});
}

// The numbers after the class on each line of a sample of the label files.
std::vector<std::vector<double>> SampleRows(std::span<const Pair> pairs) {
  constexpr std::size_t kMaxRowCount = 1000;
  std::vector<std::vector<double>> rows;
  for (const Pair& pair : pairs) {
    if (pair.mask.empty() || rows.size() >= kMaxRowCount) continue;
    try {
      for (const Line& line : ReadLines(pair.mask)) {
        std::vector<double>& row = rows.emplace_back();
        for (const std::string_view word : Split(line.text, " \t") | std::views::drop(1)) {
          row.push_back(ParseNumber<double>(word).value_or(NAN));
        }
      }
    } catch (const Error&) {
      continue;  // Reading all the files reports it.
    }
  }
  return rows;
}

// The error for label files of keypoints or oriented boxes, which parse as polygons too.
std::optional<Problem> FindOtherTask(std::span<const Pair> pairs,
                                     const std::optional<UltralyticsYaml>& yaml) {
  const auto labeled = std::ranges::find_if(pairs, [](const Pair& p) { return !p.mask.empty(); });
  const std::string stated = yaml ? yaml->task : "";
  if (labeled == pairs.end() || stated == "segment" || stated == "semantic") return std::nullopt;
  const std::string remedy = "Export polygons or masks, which segmentation needs.";
  if (yaml && (stated == "pose" || stated == "obb")) {
    return Problem{
        yaml->legend.file,
        stated == "pose"
            ? "is for pose estimation (kpt_shape): its labels are keypoints, not polygons"
            : "has task=obb: its labels are oriented boxes, not polygons",
        remedy};
  }
  const YoloTask task = InferYoloTask(SampleRows(pairs));
  if (task == YoloTask::kSegment) return std::nullopt;
  return Problem{labeled->mask,
                 fmt::format("holds {}, not polygons, as the other label files do",
                             task == YoloTask::kPose ? "boxes with keypoints (YOLO pose)"
                                                     : "oriented boxes (YOLO OBB)"),
                 remedy +
                     " If these are the objects' outlines, write this in data.yaml, beside "
                     "'names':\ntask: segment"};
}

void ReportLoneFiles(const AnnotationSources& sources, const std::vector<Pair>& pairs,
                     Findings& findings) {
  std::set<std::string> used;
  for (const Pair& pair : pairs) {
    used.insert({pair.mask.string(), pair.mask.parent_path().string()});
  }
  for (const fs::path& file : sources.file_tree.WithExtension({".txt"})) {
    const bool among_labels =
        file.parent_path() != sources.image_tree.root && used.contains(file.parent_path().string());
    if (!among_labels || used.contains(file.string()) || IsLegendName(file)) continue;
    findings.warnings.push_back(
        {file, "has no image and is left out", "An image needs the same stem as its label file."});
  }
}

}  // namespace

Reading ReadYolo(const AnnotationSources& sources, const std::optional<UltralyticsYaml>& yaml) {
  Reading reading{.format = "YOLO"};
  Names names;
  if (const Legend* legend = yaml ? &yaml->legend : sources.legend ? &*sources.legend : nullptr) {
    std::set<std::string> used_names;
    for (const Legend::Entry& entry : legend->entries) {
      names[entry.number.value_or(names.size())] = MakeUniqueName(entry.name, used_names);
    }
  }
  const std::vector<Pair> found = FindLabelFiles(sources);
  if (std::optional<Problem> problem = FindOtherTask(found, yaml)) {
    reading.findings.errors.push_back(std::move(*problem));
    return reading;
  }
  reading.pairs = Gather(
      std::ssize(found), sources.parallel, reading.findings, [&](Index i, Findings& findings) {
        Pair pair = found[i];
        pair.drawing = std::make_shared<Drawing>(Drawing{.style = Drawing::Style::kYolo});
        if (pair.mask.empty()) {
          pair.mask = pair.image;
        } else {
          for (const Line& line : ReadLines(pair.mask)) ReadLine(line, names, pair, findings);
        }
        return pair;
      });
  // Without a YAML file, text files that are all unreadable are captions or the like.
  const auto has_shapes = [](const Pair& pair) {
    return !pair.drawing->shapes.empty() || !pair.drawing->unknown_boxes.empty();
  };
  if (!yaml && std::ranges::none_of(reading.pairs, has_shapes)) return {};

  std::set<std::string> seen;
  for (const Pair& pair : reading.pairs) {
    for (const DrawnShape& shape : pair.drawing->shapes) seen.insert(shape.name);
  }
  if (names.empty()) {
    for (int number = 0; !seen.empty(); ++number) seen.erase(names[number] = NumberedName(number));
  }
  for (const auto& [number, name] : names) reading.drawn_classes.push_back({name});
  reading.parts = {
      Counted(std::ranges::count_if(found, [](auto& p) { return !p.mask.empty(); }), "label file")};
  ReportLoneFiles(sources, found, reading.findings);
  if (yaml) ApplyUltralyticsSplits(*yaml, reading);
  return reading;
}

}  // namespace fcnseg
