#include "data/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "data/gather.h"
#include "data/voc_xml.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

void CheckUniform(const Example& example, const LabelTable& labels, Findings& findings) {
  const ClassPixels& pixels = example.pixels;
  const auto classes =
      std::ranges::count_if(pixels, [](auto& p) { return p.first != kIgnoreLabel; });
  if (pixels.empty() || classes > 1 || example.files.mask_page.is_window()) return;
  const Pair& pair = example.files;
  if (classes == 0) {
    return findings.warnings.push_back({pair.drawing ? pair.image : pair.mask,
                                        DescribePart(pair) + "is all void",
                                        "Nothing in such a mask is learned or scored."});
  }
  const Label label = pixels[0].first;
  const std::string& name = labels.classes[label].name;
  if (!NamesBackground(name) && name != "class_0") {
    findings.warnings.push_back(
        {pair.drawing ? pair.image : pair.mask,
         fmt::format("{}is all foreground ('{}')", DescribePart(pair), name),
         "Check that such a mask is not inverted or filled by mistake."});
  } else if (pair.drawing) {
    findings.warnings.push_back({pair.image,
                                 "has no shapes: its mask is empty, and it counts as background",
                                 "Check that such an image holds none of the classes."});
  } else {
    findings.warnings.push_back(
        {pair.mask, fmt::format("{}is empty (all '{}')", DescribePart(pair), name),
         "Check that the image of such a mask holds none of the other classes."});
  }
}

void CheckVocObjects(const Example& example, const LabelTable& labels, Findings& findings) {
  const std::filesystem::path xml = VocXmlOf(example.files.image);
  if (example.pixels.empty() || !std::filesystem::exists(xml)) return;
  const auto objects = VocObjects(example.files.image);
  if (!objects) {
    return findings.warnings.push_back(
        {xml, "is not valid XML", "Its objects are not compared with the mask."});
  }
  std::set<std::string> lacking;
  for (const std::string& name : *objects) {
    const Label label = labels.Find(name).value_or(kIgnoreLabel);
    const auto is_it = [&](const auto& entry) { return entry.first == label; };
    if (label != kIgnoreLabel && std::ranges::none_of(example.pixels, is_it)) lacking.insert(name);
  }
  if (lacking.empty()) return;
  findings.warnings.push_back(
      {example.files.mask,
       fmt::format("lacks {}, which {} lists", Listed(std::vector(lacking.begin(), lacking.end())),
                   xml.filename().string()),
       "Check that the mask and the XML file are of the same picture, and both complete."});
}

// Objects that are numbered in each picture leave no gaps, whereas classes come in any mix.
void CheckInstanceNumbers(Dataset& dataset) {
  constexpr std::size_t kLeastCounts = 4;
  std::set<std::size_t> counts;
  for (const Example& example : dataset.examples) {
    if (example.pixels.back().first + 1U != example.pixels.size()) return;
    counts.insert(example.pixels.size());
  }
  if (counts.size() < kLeastCounts || dataset.labels.classes[1].name != "class_1") return;
  dataset.findings.warnings.push_back(
      {dataset.source,
       "has masks that each count from 1 with no gap, as if they numbered objects and not classes",
       "If so, merge the values in dataset.yaml: 'classes: {background: 0, object: [1, 2, 3, "
       "...]}'."});
}

void CheckClassesOccur(Dataset& dataset) {
  const LabelTable& labels = dataset.labels;
  std::vector<std::string> absent;
  for (int i = 0; i < labels.size(); ++i) {
    if (dataset.pixels.classes[i] == 0) absent.push_back(labels.classes[i].name);
  }
  if (labels.size() - std::ssize(absent) < 2) {
    return dataset.findings.errors.push_back(
        {dataset.source, "has masks with fewer than two classes, so there is nothing to tell apart",
         "Check that the masks were exported with their labels, and what dataset.yaml ignores."});
  }
  if (!absent.empty()) {
    dataset.findings.warnings.push_back({dataset.source, "no mask holds " + Listed(absent),
                                         "A class with no pixels cannot be learned."});
  }
  std::map<std::string, std::set<Label>> present;
  for (const Example& example : dataset.examples) {
    for (const auto& [label, pixels] : example.pixels) present[example.files.split].insert(label);
  }
  for (const auto& [split, held] : present) {
    absent.clear();
    for (int i = 0; i < labels.size(); ++i) {
      if (dataset.pixels.classes[i] > 0 && !held.contains(static_cast<Label>(i))) {
        absent.push_back(labels.classes[i].name);
      }
    }
    if (absent.empty()) continue;
    dataset.findings.warnings.push_back(
        {dataset.source, fmt::format("split {} has no {}", split, Listed(absent, 12)),
         "A class is learned only if train has it, and scored only on splits that do."});
  }
}

}  // namespace

void CheckLabels(Dataset& dataset, ParallelFor& parallel) {
  const bool sound = dataset.findings.errors.empty();
  Inspect(std::ssize(dataset.examples), parallel, dataset.findings, [&](Index i, Findings& found) {
    // With --only, most masks are empty by design.
    if (!dataset.labels.rest_is_background) {
      CheckUniform(dataset.examples[i], dataset.labels, found);
    }
    CheckVocObjects(dataset.examples[i], dataset.labels, found);
  });
  if (!sound) return;
  CheckClassesOccur(dataset);
  CheckInstanceNumbers(dataset);
}

}  // namespace fcnseg
