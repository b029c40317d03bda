#include "torch/train/memory_estimate.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/machine.h"
#include "fcnseg/inference.h"
#include "graph/shapes.h"
#include "graph/weights.h"
#include "predict/tiling.h"
#include "runtime/fusion.h"
#include "runtime/resampling.h"
#include "torch/train/parameter_groups.h"

namespace fcnseg {
namespace {

constexpr double kFloatBytes = sizeof(float);
// LibTorch's code that the first step pages in, the threads' stacks and the kernels' buffers.
constexpr double kRuntimeBytes = 50e6;
// The rest is for the kernel, other processes and the error of the estimate.
constexpr double kUsableFraction = 0.95;

double GetResidentBytes() {
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

template <typename Measure>
Size FindLargestSize(std::span<const Example> examples, const Measure& get_size) {
  Size largest;
  for (const Example& example : examples) {
    if (const Size size = get_size(example.size); size.area() > largest.area()) largest = size;
  }
  return largest;
}

struct ParameterBytes {
  double total = 0;
  double trainable = 0;
  double largest = 0;
  std::vector<bool> is_node_trainable;
};

ParameterBytes CountParameterBytes(const Graph& graph, const Recipe& recipe) {
  ParameterBytes counts{.is_node_trainable = std::vector<bool>(graph.size())};
  for (const Parameter& parameter : Parameters(graph)) {
    const double bytes = kFloatBytes * static_cast<double>(ElementCount(parameter.shape));
    counts.total += bytes;
    counts.largest = std::max(counts.largest, bytes);
    if (!parameter.learned() || IsFrozen(parameter, recipe)) continue;
    counts.trainable += bytes;
    counts.is_node_trainable[parameter.node] = true;
  }
  return counts;
}

// For one sample: the maps that RunFused saves for the backward pass, and its temporaries.
double EstimateActivationBytes(const Graph& graph, Size size,
                               const std::vector<bool>& is_node_trainable) {
  // Labels as indices, weights, entropies, the terms of the Dice loss, and their gradients.
  constexpr double kLossFloatsPerPixel = 8;
  // A layer's output gradient, that before its normalization, and its input gradient.
  constexpr double kTemporaryMapCount = 2;
  const std::vector<Size> sizes = InferSizes(graph, size);
  const auto count_floats = [&](Value value) {
    return static_cast<double>(sizes[value].area() * graph[value].channels);
  };
  double floats = 0;
  std::vector<Value> results;
  for (const Output& output : graph.outputs()) {
    const bool is_dense = output.target == Target::kPixels;
    results.push_back(is_dense ? BeforeResampling(graph, output.value) : output.value);
    if (is_dense) floats += kLossFloatsPerPixel * static_cast<double>(size.area());
  }
  std::vector<bool> needs_gradient(graph.size());
  std::vector<bool> is_saved(graph.size());
  for (const Value result : results) is_saved[result] = true;
  double largest = 0;
  for (const Layer& layer : Fuse(graph, results)) {
    const Node& node = graph[layer.node];
    largest = std::max(largest, count_floats(layer.output));
    needs_gradient[layer.output] =
        is_node_trainable[layer.node] ||
        std::ranges::any_of(layer.Reads(graph), [&](Value read) { return needs_gradient[read]; });
    if (!needs_gradient[layer.output]) continue;
    const bool is_linear_copy =
        Resamples(node) || node.As<op::Concat>() != nullptr || node.As<op::Add>() != nullptr;
    if (!is_linear_copy) is_saved[node.inputs[0]] = true;
    if (layer.norm) is_saved[layer.node] = true;
    if ((layer.relu && (!layer.norm || layer.addend)) || node.As<op::MaxPool>() != nullptr) {
      is_saved[layer.output] = true;
    }
  }
  for (Value value = Graph::kInput + 1; value < graph.size(); ++value) {
    if (is_saved[value]) floats += count_floats(value);
  }
  return kFloatBytes * (floats + kTemporaryMapCount * largest);
}

}  // namespace

void CheckTrainingMemory(const Graph& graph, const Recipe& recipe, PixelFormat format,
                         const Partition& partition, const Site& site, bool is_resumed,
                         Observer& observer) {
  if (!site.device->id().is_cpu()) return;
  const int channel_count = format.channels;
  const auto get_working_size = [&](Size size) { return recipe.resolution.For(size); };
  const bool is_cropped = !recipe.whole_images || FinalSize(recipe.augment, recipe.crop);
  const Size size = is_cropped ? recipe.crop : FindLargestSize(partition.train, get_working_size);
  const int rank_batch = CeilDiv(recipe.batch, site.ranks.size());
  const int pass_batch = CeilDiv(rank_batch, recipe.accumulate);

  // Each loader decodes an image, and fills a batch that is then copied to a tensor.
  const int loader_count = std::clamp(site.threads / 2, 2, 8);
  const double label_bytes = sizeof(Label);
  const double batch_bytes =
      static_cast<double>(rank_batch * size.area()) * (kFloatBytes * channel_count + label_bytes);
  const double image_bytes =
      static_cast<double>(FindLargestSize(partition.train, std::identity()).area()) * 2 *
      ((format.wide ? kFloatBytes : 1) * channel_count + label_bytes);
  const double input_bytes = (2 * loader_count + 3) * batch_bytes + loader_count * image_bytes;

  // The weights exist in LibTorch, and in the last snapshot. A checkpoint copies the moments.
  const ParameterBytes parameters = CountParameterBytes(graph, recipe);
  const double moment_bytes =
      (recipe.optimizer == OptimizerKind::kSgd ? 1 : 2) * parameters.trainable;
  const double state_bytes = 2 * parameters.total + parameters.trainable + moment_bytes +
                             std::max(moment_bytes, parameters.total);

  // A step and a validation release their memory for each other. Both pack weights.
  const double step_bytes =
      pass_batch * EstimateActivationBytes(graph, size, parameters.is_node_trainable) +
      2 * parameters.largest;
  const auto limit = static_cast<double>(MemoryLimitBytes());
  const double validation_bytes =
      parameters.total +
      std::min(
          {FootprintOf(graph).bytes_per_pixel *
               static_cast<double>(FindLargestSize(partition.validation, get_working_size).area()),
           Inference().memory_mb * 1e6, limit / 2});

  const double resident_bytes =
      GetResidentBytes() - (is_resumed ? parameters.total + moment_bytes : 0);
  // Ranks that are bound to their own cores count only those before them, so the last one decides.
  const Seat& seat = site.ranks.seat();
  const double bytes = std::max(seat.ranks_on_cores, seat.rank_on_host + 1) *
                       (resident_bytes + kRuntimeBytes + input_bytes + state_bytes +
                        std::max(step_bytes, validation_bytes));
  if (bytes > kUsableFraction * limit) {
    throw Error({
        .cause =
            fmt::format("training at {} with --batch {} and --accumulate {} needs {:.1f} GB of "
                        "memory, and there is {:.1f} GB in all",
                        ToString(size), recipe.batch, recipe.accumulate, bytes / 1e9, limit / 1e9),
        .remedy = "Split each batch into more passes with --accumulate, or give a smaller --batch, "
                  "--crop or model.",
    });
  }
  observer.Note(fmt::format("Memory: about {:.2f} GB of {:.1f} GB", bytes / 1e9, limit / 1e9));
}

}  // namespace fcnseg
