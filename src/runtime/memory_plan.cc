#include "runtime/memory_plan.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "kernels/packed_layout.h"
#include "runtime/arena.h"

namespace fcnseg {
namespace {

// A value lies in the memory of `host`, from its channel `channel`.
struct Home {
  Value host = 0;
  int channel = 0;
};

std::vector<Home> FindHomes(const Graph& graph, std::span<const Layer> layers) {
  std::vector<Home> homes(graph.size());
  std::vector<Value> last_reader(graph.size());
  for (const Layer& layer : layers) {
    homes[layer.output].host = layer.output;
    for (const Value read : layer.Reads(graph)) last_reader[read] = layer.output;
  }
  const auto can_move = [&](Value value) {
    return value != Graph::kInput && homes[value].host == value &&
           graph[value].As<op::Concat>() == nullptr;
  };

  for (const Layer& layer : layers) {
    if (graph[layer.node].As<op::Concat>() == nullptr) continue;
    int channel = 0;
    for (const Value part : graph[layer.node].inputs) {
      if (can_move(part)) homes[part] = {layer.output, channel};
      channel += graph[part].channels;
    }
  }
  // Backwards, so that a chain of residual blocks ends up in the memory of its last.
  for (const Layer& layer : layers | std::views::reverse) {
    if (!layer.addend) continue;
    const Value addend = *layer.addend;
    if (can_move(addend) && last_reader[addend] == layer.output &&
        std::ranges::count(layer.Reads(graph), addend) == 1) {
      homes[addend] = homes[layer.output];
    }
  }
  return homes;
}

}  // namespace

MemoryPlan PlanMemory(const Graph& graph, std::span<const Layer> layers,
                      std::span<const Size> sizes, std::span<const Index> passing) {
  const std::vector<Home> homes = FindHomes(graph, layers);
  std::map<Value, std::size_t> block_of;
  std::vector<Block> blocks;
  for (int step = 0; step < std::ssize(layers); ++step) {
    const Value host = homes[layers[step].output].host;
    if (block_of.emplace(host, blocks.size()).second) {
      const Index floats = sizes[host].area() * graph[host].channels;
      blocks.push_back({RoundUp(floats, kernels::kLineFloats), step, step});
    }
    blocks[block_of[host]].last = step;
    for (const Value read : layers[step].Reads(graph)) {
      if (read != Graph::kInput) blocks[block_of[homes[read].host]].last = step;
    }
  }

  const Index maps = std::ssize(blocks);
  for (int step = 0; step < std::ssize(passing); ++step)
    blocks.push_back({passing[step], step, step});

  const ArenaLayout arena = LayOutArena(blocks);
  MemoryPlan plan{.places = std::vector<MemoryPlan::Place>(graph.size()),
                  .passing = {arena.offsets.begin() + maps, arena.offsets.end()},
                  .floats = arena.size};
  for (const Layer& layer : layers) {
    const auto [host, channel] = homes[layer.output];
    plan.places[layer.output] = {arena.offsets[block_of[host]] + channel, graph[host].channels};
  }
  return plan;
}

}  // namespace fcnseg
