#include "fcnseg/bench.h"

#include <algorithm>

#include "api/engine.h"
#include "api/model_choice.h"
#include "base/machine.h"
#include "base/random.h"
#include "fcnseg/error.h"
#include "graph/initial_weights.h"
#include "kernels/peak.h"
#include "runtime/cpu_executor.h"

namespace fcnseg {
namespace {

constexpr int kLeastRuns = 3;
constexpr int kMostProfiles = 100;
constexpr double kLeastSeconds = 2;

std::vector<LayerTime> MedianProfile(const std::vector<std::vector<StepTime>>& profiles) {
  std::vector<LayerTime> layers;
  if (profiles.empty()) return layers;
  for (const StepTime& step : profiles[0]) {
    std::vector<double> times;
    times.reserve(profiles.size());
    for (const auto& profile : profiles) times.push_back(profile[layers.size()].milliseconds);
    layers.push_back({step.layer, step.kernel, step.channels, step.size,
                      static_cast<double>(step.flops) / 1e9, step.kernel_flops / 1e9,
                      Median(times)});
  }
  return layers;
}

}  // namespace

BenchResult Bench(const BenchOptions& options, Observer& observer) {
  if (options.runs.value_or(1) < 1) {
    throw OptionError({.cause = "there must be a run to time", .remedy = "Give --runs 1 or more."});
  }
  Model model = Resolve(options.choice, observer);
  if (model.weights.empty()) model.weights = InitialWeights(ForPrediction(model.graph), 0);
  Engine engine(std::move(model), options.compute, {.size = options.size, .memory_mb = 0});
  Picture image = Image(options.size, engine.predictor.format().channels);
  Random random(0, Purpose::kSynthetic);
  for (std::uint8_t& value : std::get<Image>(image).values)
    value = static_cast<std::uint8_t>(random.Bits());

  LabelMap labels;
  const auto time = [&] {
    const Stopwatch watch;
    engine.predictor.Predict(image, labels);
    return watch.Milliseconds();
  };
  const double first_ms = time();
  time();  // The second run packs the weights to keep.
  const auto* profiled = dynamic_cast<const CpuExecutor*>(engine.executor.get());
  std::vector<double> times;
  std::vector<std::vector<StepTime>> profiles;
  const Stopwatch total;
  while (std::ssize(times) < options.runs.value_or(kLeastRuns) ||
         (!options.runs && total.Seconds() < kLeastSeconds)) {
    times.push_back(time());
    if (profiled != nullptr && std::ssize(profiles) < kMostProfiles) {
      profiles.push_back(profiled->Profile());
    }
  }
  return {.model = engine.model.architecture,
          .classes = engine.model.labels.size(),
          .threads = engine.pool.workers(),
          .runs = static_cast<int>(times.size()),
          .first_ms = first_ms,
          .median_ms = Median(times),
          .min_ms = std::ranges::min(times),
          .peak_memory_mb = static_cast<double>(PeakMemoryBytes()) / 1e6,
          .peak_gflops = kernels::MeasurePeak(engine.pool),
          .layers = MedianProfile(profiles)};
}

}  // namespace fcnseg
