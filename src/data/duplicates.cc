#include "data/duplicates.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "data/groups/neighbor_graph.h"

namespace fcnseg {
namespace {

// Of two splits, the one that sorts first is the one that the other leaks from.
std::pair<int, std::string_view> GetSplitOrder(const Example& example) {
  const std::string& split = example.files.split;
  return {split == kTestSplit ? 2 : static_cast<int>(split != kTrainSplit), split};
}

struct Leak {
  int image_count = 0;
  const Example* last_counted = nullptr;
  // The most strongly linked pair.
  float strength = 0;
  const Example* image = nullptr;
  const Example* source = nullptr;
};

void CheckNearDuplicates(std::span<const Example> examples, ParallelFor& parallel,
                         Findings& findings) {
  std::map<std::string_view, int> split_sizes;
  for (const Example& example : examples) ++split_sizes[example.files.split];
  if (split_sizes.size() < 2) return;
  const NeighborGraph graph = BuildNeighborGraph(examples, parallel);
  // An exact copy in a validation or test split is not trained on, so it counts as that split's.
  std::vector<const Example*> node_examples(graph.node_count());
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const Example*& chosen = node_examples[graph.example_nodes[i]];
    if (chosen == nullptr || GetSplitOrder(*chosen) < GetSplitOrder(examples[i])) {
      chosen = &examples[i];
    }
  }
  std::map<std::pair<std::string_view, std::string_view>, Leak> leaks;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const Example& example = examples[i];
    for (const NeighborGraph::Link& link : graph.links[graph.example_nodes[i]]) {
      const Example& source = *node_examples[link.node];
      if (!IsReportable(link) || GetSplitOrder(source) >= GetSplitOrder(example)) continue;
      Leak& leak = leaks[{source.files.split, example.files.split}];
      if (std::exchange(leak.last_counted, &example) != &example) ++leak.image_count;
      if (link.strength > leak.strength) {
        leak = {leak.image_count, &example, link.strength, &example, &source};
      }
    }
  }
  for (const auto& [splits, leak] : leaks) {
    const auto [source_split, split] = splits;
    findings.warnings.push_back(
        {leak.image->files.image,
         fmt::format(
             "{}in {} is a near duplicate or a neighbor of {}{} in {}; that holds for {} of "
             "the {} in {}",
             DescribePart(leak.image->files), split, DescribePart(leak.source->files),
             leak.source->files.image.string(), source_split, leak.image_count,
             Counted(split_sizes[split], "image"), split),
         fmt::format(
             "Scores on {} are too high for a model that has seen {}. Keep each scene in one "
             "split, or train with --train-split all to hold out whole groups.",
             split, source_split)});
  }
}

}  // namespace

void CheckDuplicates(std::span<const Example> examples, ParallelFor& parallel, Findings& findings) {
  std::unordered_map<Fingerprint, const Example*> firsts;
  for (const Example& example : examples) {
    const Example& first = *firsts.emplace(example.fingerprint, &example).first->second;
    const Pair& pair = example.files;
    if (first.files.split != pair.split) {
      findings.warnings.push_back(
          {pair.image,
           fmt::format("{}in {} is the same picture as {} in {}", DescribePart(pair), pair.split,
                       first.files.image.string(), first.files.split),
           "A picture that is also in val or test is not trained on."});
    }
    if (first.mask.hash != example.mask.hash) {
      findings.warnings.push_back(
          {pair.image,
           fmt::format("{}is the same picture as {}, but has a different mask", DescribePart(pair),
                       first.files.image.string()),
           "Keep the copy whose mask is right."});
    }
  }
  CheckNearDuplicates(examples, parallel, findings);
}

}  // namespace fcnseg
