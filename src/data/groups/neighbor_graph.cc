#include "data/groups/neighbor_graph.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "data/groups/sequences.h"
#include "data/groups/similarity.h"

namespace fcnseg {
namespace {

using Link = NeighborGraph::Link;

constexpr float kAdjacentStrength = NeighborGraph::kAdjacentStrength;
constexpr float kSameSourceStrength = kAdjacentStrength + 1;

class GraphBuilder {
 public:
  GraphBuilder(std::span<const Example> examples, ParallelFor& parallel)
      : examples_(examples), parallel_(parallel) {}

  NeighborGraph Build() && {
    AddNodes();
    baseline_ = MeasureBaseline(signatures_);
    LinkRoboflowCopies();
    LinkSequences();
    LinkWindows();
    LinkSimilarImages();
    for (std::vector<Link>& links : graph_.links) {
      std::ranges::sort(links, {}, [](Link link) { return std::pair(link.node, -link.strength); });
      links.erase(std::ranges::unique(links, {}, &Link::node).begin(), links.end());
    }
    return std::move(graph_);
  }

 private:
  static constexpr int kNoContainer = -1;

  void AddNodes() {
    std::vector<Fingerprint>& fingerprints = graph_.fingerprints;
    std::ranges::transform(examples_, std::back_inserter(fingerprints), &Example::fingerprint);
    std::ranges::sort(fingerprints);
    fingerprints.erase(std::ranges::unique(fingerprints).begin(), fingerprints.end());
    graph_.links.resize(fingerprints.size());
    signatures_.resize(fingerprints.size());
    is_repeated_blank_.resize(fingerprints.size());
    containers_.resize(fingerprints.size(), kNoContainer);
    for (const Example& example : examples_) {
      const auto node = static_cast<int>(
          std::ranges::lower_bound(fingerprints, example.fingerprint) - fingerprints.begin());
      graph_.example_nodes.push_back(node);
      const ImageSignature* earlier = std::exchange(signatures_[node], example.signature.get());
      is_repeated_blank_[node] =
          earlier != nullptr && earlier->detail == decltype(earlier->detail){};
    }
  }

  void LinkNodes(int a, int b, float strength) {
    // A blank page or window would join every stack or raster that has one.
    if (a == b || is_repeated_blank_[a] || is_repeated_blank_[b]) return;
    graph_.links[a].push_back({b, strength});
    graph_.links[b].push_back({a, strength});
  }

  void LinkExamples(std::span<const int> first, std::span<const int> second, float strength) {
    for (const int a : first) {
      for (const int b : second) {
        LinkNodes(graph_.example_nodes[a], graph_.example_nodes[b], strength);
      }
    }
  }

  void AssignContainer(std::span<const int> examples) {
    for (const int i : examples) containers_[graph_.example_nodes[i]] = container_count_;
  }

  void LinkRoboflowCopies() {
    // More files than this share a name such as "image.jpg" by accident.
    constexpr std::size_t kMaxCopyCount = 128;
    std::map<std::string, std::vector<int>> by_source;
    for (int i = 0; i < std::ssize(examples_); ++i) {
      by_source[GetRoboflowSource(examples_[i].files.image)].push_back(i);
    }
    by_source.erase("");
    for (const auto& [source, copies] : by_source) {
      if (copies.size() <= kMaxCopyCount) LinkExamples(copies, copies, kSameSourceStrength);
    }
  }

  void LinkSequences() {
    // Bounds the number of links where many files have one number.
    constexpr std::size_t kMaxFrameSize = 8;
    const auto truncate = [&](std::span<const int> frame) {
      return frame.first(std::min(frame.size(), kMaxFrameSize));
    };
    for (const auto& [frames, radius] : FindSequences(examples_, baseline_, parallel_)) {
      for (Index i = 0; i < std::ssize(frames); ++i) {
        AssignContainer(frames[i]);
        for (int lag = 1; lag <= radius && lag <= i; ++lag) {
          LinkExamples(truncate(frames[i]), truncate(frames[i - lag]),
                       1 + (kAdjacentStrength - 1) / static_cast<float>(lag));
        }
      }
      ++container_count_;
    }
  }

  // The windows of a raster form a grid, in which each touches up to eight others.
  void LinkWindows() {
    using Corners = std::map<std::pair<int, int>, std::vector<int>>;
    std::map<std::pair<std::filesystem::path, int>, Corners> rasters;
    for (int i = 0; i < std::ssize(examples_); ++i) {
      const Pair& pair = examples_[i].files;
      if (!pair.image_page.is_window()) continue;
      const Rect window = pair.image_page.window;
      Corners& corners = rasters[{pair.image, pair.image_page.number}];
      for (const int x : {window.left, window.right()}) {
        for (const int y : {window.top, window.bottom()}) corners[{x, y}].push_back(i);
      }
    }
    for (const auto& [raster, corners] : rasters) {
      for (const auto& [corner, windows] : corners) {
        AssignContainer(windows);
        LinkExamples(windows, windows, kAdjacentStrength);
      }
      ++container_count_;
    }
  }

  // Whether most images have a match that is no copy, and too strong for chance.
  static bool LooksLikeVideo(const std::vector<std::vector<Match>>& matches, float offset) {
    // The best chance match grows with the number of images.
    const float threshold = offset + (matches.size() <= 1000 ? 0.3F : kNearDuplicateSimilarity);
    const auto is_next_frame = [&](Match match) {
      return match.similarity >= threshold && match.similarity < kCopySimilarity;
    };
    return 2 * std::ranges::count_if(matches,
                                     [&](const std::vector<Match>& found) {
                                       return std::ranges::any_of(found, is_next_frame);
                                     }) >=
           std::ssize(matches);
  }

  void LinkSimilarImages() {
    constexpr float kWeakSimilarity = 0.25F;
    constexpr float kUsualBaseline = 0.15F;
    // Where all images share a structure, as radiographs do, a link takes that much more.
    const float offset =
        std::clamp(baseline_ - kUsualBaseline, 0.0F, kCopySimilarity - kNearDuplicateSimilarity);
    const auto matches = FindMatches(signatures_, kWeakSimilarity + offset, parallel_);
    // In video frames whose names give no order, fast motion would break the chain. So there each
    // frame is linked to its best few matches, even if they are weak.
    const int max_weak_link_count = LooksLikeVideo(matches, offset) ? 4 : 0;
    for (int node = 0; node < graph_.node_count(); ++node) {
      const bool is_ordered = containers_[node] != kNoContainer;
      int weak_link_count = is_ordered ? 0 : max_weak_link_count;
      for (const auto [other, similarity] : matches[node]) {
        const float excess = similarity - offset;
        if (weak_link_count-- <= 0 && excess < kNearDuplicateSimilarity) break;
        // Within a sequence or a raster, position outranks content, so that blocks are contiguous.
        const bool is_copy = similarity >= kCopySimilarity &&
                             (!is_ordered || containers_[node] != containers_[other]);
        LinkNodes(node, other, is_copy ? kAdjacentStrength + similarity : excess);
      }
    }
  }

  std::span<const Example> examples_;
  ParallelFor& parallel_;
  NeighborGraph graph_;
  // By node.
  std::vector<const ImageSignature*> signatures_;
  std::vector<bool> is_repeated_blank_;
  std::vector<int> containers_;  // The number of its sequence or raster.
  int container_count_ = 0;
  float baseline_ = 0;
};

// Moves nodes from `remaining` to `region` until that has `size` nodes or no link is left. It
// always follows the strongest link, and among equal ones the first that it saw.
void GrowRegion(const NeighborGraph& graph, int start, Index size,
                std::unordered_set<int>& remaining, Nodes& region) {
  std::priority_queue<std::tuple<float, Index, int>> frontier;
  frontier.emplace(0, 0, start);
  for (Index order = 0; !frontier.empty() && std::ssize(region) < size;) {
    const int node = std::get<2>(frontier.top());
    frontier.pop();
    if (remaining.erase(node) == 0) continue;
    region.push_back(node);
    for (const Link& link : graph.links[node]) {
      if (remaining.contains(link.node)) frontier.emplace(link.strength, --order, link.node);
    }
  }
}

Nodes TraverseGroup(const NeighborGraph& graph, const Nodes& group, int start) {
  std::unordered_set remaining(group.begin(), group.end());
  Nodes order;
  GrowRegion(graph, start, std::ssize(group), remaining, order);
  return order;
}

}  // namespace

NeighborGraph BuildNeighborGraph(std::span<const Example> examples, ParallelFor& parallel) {
  return GraphBuilder(examples, parallel).Build();
}

bool IsReportable(const Link& link) { return link.strength >= kNearDuplicateSimilarity; }

std::vector<Nodes> FindGroups(const NeighborGraph& graph, const Nodes& nodes) {
  std::unordered_set remaining(nodes.begin(), nodes.end());
  std::vector<Nodes> groups;
  for (const int node : nodes) {
    if (!remaining.contains(node)) continue;
    GrowRegion(graph, node, std::ssize(nodes), remaining, groups.emplace_back());
  }
  return groups;
}

double GetMeanDegree(const NeighborGraph& graph, const Nodes& nodes) {
  std::size_t link_count = 0;
  for (const int node : nodes) link_count += graph.links[node].size();
  return static_cast<double>(link_count) / static_cast<double>(nodes.size());
}

std::vector<Nodes> CutIntoBlocks(const NeighborGraph& graph, const Nodes& group,
                                 Index block_count) {
  // A traversal ends at the node that is farthest from its start.
  const Nodes order = TraverseGroup(graph, group, TraverseGroup(graph, group, group[0]).back());
  const Index size = std::ssize(group);
  std::unordered_set remaining(group.begin(), group.end());
  std::vector<Nodes> blocks(block_count);
  auto start = order.begin();
  for (Index i = 0; i < block_count; ++i) {
    const Index block_size = size * (i + 1) / block_count - size * i / block_count;
    while (std::ssize(blocks[i]) < block_size) {
      GrowRegion(graph, *start++, block_size, remaining, blocks[i]);
    }
  }
  return blocks;
}

std::vector<std::int64_t> FindResamplingGroups(std::span<const Example> examples,
                                               ParallelFor& parallel) {
  constexpr Index kMinBlockCount = 3;
  constexpr Index kMaxBlockCount = 10;
  const NeighborGraph graph = BuildNeighborGraph(examples, parallel);
  Nodes nodes(graph.node_count());
  std::ranges::iota(nodes, 0);
  std::vector<std::int64_t> node_groups(nodes.size());
  for (const Nodes& group : FindGroups(graph, nodes)) {
    // The block bootstrap (Künsch, 1989): a block spans at least one node's neighborhood.
    const Index block_count = std::min(
        static_cast<Index>(static_cast<double>(group.size()) / (GetMeanDegree(graph, group) + 1)),
        kMaxBlockCount);
    const bool cuts = 3 * group.size() > nodes.size() && block_count >= kMinBlockCount;
    for (const Nodes& block :
         cuts ? CutIntoBlocks(graph, group, block_count) : std::vector<Nodes>{group}) {
      for (const int node : block) node_groups[node] = block[0];
    }
  }
  std::vector<std::int64_t> groups;
  groups.reserve(examples.size());
  for (const int node : graph.example_nodes) groups.push_back(node_groups[node]);
  return groups;
}

}  // namespace fcnseg
