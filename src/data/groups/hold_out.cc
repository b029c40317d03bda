#include "data/groups/hold_out.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/random.h"

namespace fcnseg {
namespace {

template <typename Predicate>
Nodes Filter(const Nodes& nodes, const Predicate& predicate) {
  return nodes | std::views::filter(predicate) | std::ranges::to<Nodes>();
}

// A group, or a block of one: it is held out whole or not at all.
struct Unit {
  Nodes nodes;
  bool is_at_end = false;      // The first block of its group, which has the shortest border.
  bool lacks_classes = false;  // A block with fewer than two classes, such as a map's empty corner.
};

class HoldOutChooser {
 public:
  HoldOutChooser(const NeighborGraph& graph, std::span<const Example> examples, Nodes pool,
                 std::uint64_t seed, const TrainingRecord& inherited)
      : graph_(graph),
        pool_(std::move(pool)),
        inherited_(inherited),
        in_pool_(graph.node_count()),
        node_examples_(graph.node_count()) {
    // Each image draws its own rank, so the order of the files changes nothing.
    for (const Fingerprint fingerprint : graph.fingerprints) {
      ranks_.push_back(Random(seed, Purpose::kHoldOut, {fingerprint}).Bits());
    }
    std::ranges::sort(pool_, {}, [&](int node) { return ranks_[node]; });
    for (const int node : pool_) in_pool_[node] = true;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      node_examples_[graph.example_nodes[i]] = &examples[i];
    }
  }

  [[nodiscard]] HoldOut ChooseFraction(double fraction) const {
    const Index target = std::clamp<Index>(std::lround(fraction * static_cast<double>(pool_size_)),
                                           1, pool_size_ - 1);
    const Nodes unseen = FindUnseen(target);
    if (unseen.empty()) {
      const Nodes untrained = Filter(pool_, [&](int node) { return !WasTrainedOn(node); });
      return AddGap(Select(untrained.empty() ? pool_ : untrained, target));
    }
    if (unseen.size() == pool_.size()) return AddGap(Select(pool_, target));

    const auto was_validated_on = [&](int node) {
      return inherited_.validated_on.contains(graph_.fingerprints[node]);
    };
    Nodes validation = Select(Filter(unseen, was_validated_on), target);
    // The new images are what the run is for, so it trains on at least half of them.
    const Nodes added = Filter(unseen, std::not_fn(was_validated_on));
    const Index added_count = std::min(target - std::ssize(validation), std::ssize(added) / 2);
    if (validation.empty() || (added_count > 0 && IsShort(std::ssize(validation), target))) {
      validation.append_range(Select(added, std::max<Index>(added_count, 1)));
    }
    return AddGap(std::move(validation));
  }

  [[nodiscard]] HoldOut ChooseFold(Fold fold) const {
    const Index target = std::max<Index>(pool_size_ / fold.count, 1);
    std::vector<Unit> units = ListUnits(pool_, target, GetMaxGroupSize(target));
    if (std::ssize(units) < fold.count) units = ListUnits(pool_, target, target);
    if (std::ssize(units) < fold.count) units = ListUnits(pool_, 1, 1);
    // Each fold ends at the border between units that is nearest to its share, but is not empty.
    Nodes validation;
    Index next = 0;
    Index taken_count = 0;
    for (int number = 1; number <= fold.number; ++number) {
      const Index end = pool_size_ * number / fold.count;
      validation.clear();
      do {
        validation.append_range(units[next].nodes);
        taken_count += std::ssize(units[next++].nodes);
      } while (std::ssize(units) - next > fold.count - number &&
               2 * taken_count + std::ssize(units[next].nodes) <= 2 * end);
    }
    const auto unseen = FindUnseen(target) | std::ranges::to<std::set>();
    const Nodes kept = Filter(validation, [&](int node) { return unseen.contains(node); });
    return AddGap(kept.empty() ? validation : kept);
  }

 private:
  static bool IsShort(Index count, Index target) { return 4 * count < 3 * target; }

  [[nodiscard]] Index GetMaxGroupSize(Index target) const {
    return std::min(2 * target, pool_size_ / 2);
  }

  [[nodiscard]] bool WasTrainedOn(int node) const {
    return inherited_.trained_on.contains(graph_.fingerprints[node]);
  }

  // The nodes that no ancestor was trained on or near. A small group counts as a whole.
  [[nodiscard]] Nodes FindUnseen(Index target) const {
    const auto was_trained_on = [&](int node) { return WasTrainedOn(node); };
    std::vector<bool> in_seen_group(graph_.node_count());
    for (const Nodes& group : FindGroups(graph_, pool_)) {
      if (std::ssize(group) <= target && std::ranges::any_of(group, was_trained_on)) {
        for (const int node : group) in_seen_group[node] = true;
      }
    }
    return Filter(pool_, [&](int node) {
      return !in_seen_group[node] && !WasTrainedOn(node) &&
             !inherited_.near_training.contains(graph_.fingerprints[node]) &&
             std::ranges::none_of(graph_.links[node], was_trained_on, &NeighborGraph::Link::node);
    });
  }

  [[nodiscard]] bool LacksClasses(const Nodes& block) const {
    std::set<Label> labels;
    for (const int node : block)
      labels.insert_range(node_examples_[node]->pixels | std::views::keys);
    labels.erase(kIgnoreLabel);
    return labels.size() < 2;
  }

  // In the order of the seed. Groups of more than `max_size` nodes are cut into blocks.
  [[nodiscard]] std::vector<Unit> ListUnits(const Nodes& candidates, Index target,
                                            Index max_size) const {
    std::vector<Unit> units;
    for (Nodes& group : FindGroups(graph_, candidates)) {
      const Index size = std::ssize(group);
      if (size <= max_size) {
        units.push_back({std::move(group)});
        continue;
      }
      // Several blocks represent the data better than one, but only large ones repay their gaps.
      constexpr double kMinBlockSizePerLink = 10;
      constexpr double kMaxHeldOutBlockCount = 5;
      const auto share = static_cast<double>(std::min(target, pool_size_ - target));
      const double held_out_block_count =
          std::clamp(std::floor(share / kMinBlockSizePerLink / GetMeanDegree(graph_, group)), 1.0,
                     kMaxHeldOutBlockCount);
      const Index block_count = std::clamp<Index>(
          std::lround(static_cast<double>(size) * held_out_block_count / share), 2, size);
      for (bool is_first = true; Nodes& block : CutIntoBlocks(graph_, group, block_count)) {
        const bool lacks_classes = LacksClasses(block);
        units.push_back({std::move(block), std::exchange(is_first, false), lacks_classes});
      }
    }
    std::ranges::sort(units, {}, [&](const Unit& unit) {
      return std::pair(unit.lacks_classes, ranks_[unit.nodes[0]]);
    });
    return units;
  }

  // The first units that fit into about `target` nodes. It never takes the whole pool.
  [[nodiscard]] Nodes TakeUnits(const std::vector<Unit>& units, Index target) const {
    Nodes taken;
    const auto improves = [&](Index size, Index previous) {
      return size < pool_size_ &&
             (previous == 0 || std::abs(size - target) < std::abs(previous - target));
    };
    std::vector<const Unit*> skipped;
    for (const Unit& unit : units) {
      if (unit.lacks_classes && !IsShort(std::ssize(taken), target)) break;
      const Index size = std::ssize(taken) + std::ssize(unit.nodes);
      if (improves(size, std::ssize(taken)) && 4 * size <= 5 * target) {
        taken.append_range(unit.nodes);
      } else {
        skipped.push_back(&unit);
      }
    }
    if (!IsShort(std::ssize(taken), target)) return taken;
    // A unit that did not fit may come closer, with those that were taken or in place of them.
    Nodes best = taken;
    for (const Unit* unit : skipped) {
      for (const Index kept_count : {std::ssize(taken), Index{0}}) {
        const Index size = kept_count + std::ssize(unit->nodes);
        if (!improves(size, std::ssize(best))) continue;
        best.assign(taken.begin(), taken.begin() + kept_count);
        best.append_range(unit->nodes);
      }
    }
    return best;
  }

  // About `target` of the candidates, such that the gap costs at most a third of the rest.
  [[nodiscard]] Nodes Select(const Nodes& candidates, Index target) const {
    const auto is_affordable = [&](const Nodes& validation) {
      return 3 * std::ssize(FindNeighbors(validation)) <= pool_size_ - std::ssize(validation);
    };
    std::vector<Unit> units = ListUnits(candidates, target, GetMaxGroupSize(target));
    if (Nodes seeded = TakeUnits(units, target); is_affordable(seeded)) return seeded;
    std::ranges::stable_sort(
        units, {}, [](const Unit& unit) { return std::pair(unit.lacks_classes, !unit.is_at_end); });
    Nodes at_ends = TakeUnits(units, target);
    if (is_affordable(at_ends)) return at_ends;
    // A group whose members are all alike cannot be cut. Another share may then be possible.
    Nodes whole = TakeUnits(ListUnits(candidates, target, pool_size_), target);
    const bool is_usable = 2 * std::ssize(whole) >= target && 2 * std::ssize(whole) <= pool_size_;
    return is_usable ? whole : at_ends;
  }

  // The other nodes of the pool that are linked to `validation`, from the most strongly linked.
  [[nodiscard]] std::vector<NeighborGraph::Link> FindNeighbors(const Nodes& validation) const {
    std::map<int, float> strengths;
    for (const int node : validation) {
      for (const auto [other, strength] : graph_.links[node]) {
        if (in_pool_[other]) strengths[other] = std::max(strengths[other], strength);
      }
    }
    for (const int node : validation) strengths.erase(node);
    std::vector<NeighborGraph::Link> neighbors;
    neighbors.reserve(strengths.size());
    for (const auto [node, strength] : strengths) neighbors.push_back({node, strength});
    std::ranges::stable_sort(neighbors, std::greater(), &NeighborGraph::Link::strength);
    return neighbors;
  }

  [[nodiscard]] HoldOut AddGap(Nodes validation) const {
    const std::vector<NeighborGraph::Link> neighbors = FindNeighbors(validation);
    const Index rest_count = pool_size_ - std::ssize(validation);
    Index gap_size = std::ssize(neighbors);
    if (2 * gap_size > rest_count) {
      // The leak cannot be closed, so only the closest neighbors are worth losing.
      const Index adjacent_count = std::ranges::count_if(neighbors, [](NeighborGraph::Link link) {
        return link.strength >= NeighborGraph::kAdjacentStrength;
      });
      gap_size = std::max(std::min(std::ssize(validation) / 2, rest_count / 3),
                          2 * adjacent_count <= rest_count ? adjacent_count : 0);
    }
    HoldOut hold_out{std::move(validation), {}, gap_size == std::ssize(neighbors)};
    for (Index i = 0; i < gap_size; ++i) hold_out.gap.push_back(neighbors[i].node);
    return hold_out;
  }

  const NeighborGraph& graph_;
  Nodes pool_;  // In the order of their ranks.
  Index pool_size_ = std::ssize(pool_);
  const TrainingRecord& inherited_;
  // By node.
  std::vector<bool> in_pool_;
  std::vector<const Example*> node_examples_;
  std::vector<std::uint64_t> ranks_;
};

}  // namespace

HoldOut ChooseHoldOut(const NeighborGraph& graph, std::span<const Example> examples, Nodes pool,
                      const Recipe& recipe, const TrainingRecord& inherited) {
  const HoldOutChooser chooser(graph, examples, std::move(pool), recipe.seed, inherited);
  const std::optional<Fold> fold = ParseFold(recipe.fold);
  return fold ? chooser.ChooseFold(*fold) : chooser.ChooseFraction(recipe.val_fraction);
}

}  // namespace fcnseg
