#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/parallel_for.h"
#include "data/example.h"

namespace fcnseg {

// Links the images that would leak into each other's scores: near duplicates, augmented copies,
// nearby frames or pages, and adjacent windows. Examples with the same pixels are one node.
struct NeighborGraph {
  // A link's strength is its images' similarity, or above 1 for a copy or a known position. At
  // least this for a copy and for an immediate neighbor.
  static constexpr float kAdjacentStrength = 2;

  struct Link {
    int node = 0;
    float strength = 0;
  };

  std::vector<Fingerprint> fingerprints;  // Of each node, ascending.
  std::vector<int> example_nodes;         // The node of each example.
  std::vector<std::vector<Link>> links;   // Of each node. They are symmetric.

  [[nodiscard]] int node_count() const { return static_cast<int>(fingerprints.size()); }
};

using Nodes = std::vector<int>;

// The result does not depend on the number of threads.
[[nodiscard]] NeighborGraph BuildNeighborGraph(std::span<const Example> examples,
                                               ParallelFor& parallel);

// Whether the link is strong enough to tell the user of. Weaker ones only guide the hold-out.
[[nodiscard]] bool IsReportable(const NeighborGraph::Link& link);

// The connected components of the subgraph on `nodes`. Each starts with its first node in `nodes`.
[[nodiscard]] std::vector<Nodes> FindGroups(const NeighborGraph& graph, const Nodes& nodes);

[[nodiscard]] double GetMeanDegree(const NeighborGraph& graph, const Nodes& nodes);

// Cuts a group into `block_count` compact blocks of equal size: runs of a sequence, or rectangles
// of a raster. The first block is at an end or a corner.
[[nodiscard]] std::vector<Nodes> CutIntoBlocks(const NeighborGraph& graph, const Nodes& group,
                                               Index block_count);

// A number for each example, equal for those that a bootstrap must draw together. These are the
// groups, except that a long sequence or a raster that is much of the data is cut into blocks.
[[nodiscard]] std::vector<std::int64_t> FindResamplingGroups(std::span<const Example> examples,
                                                             ParallelFor& parallel);

}  // namespace fcnseg
