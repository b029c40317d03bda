#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fcnseg/compute.h"
#include "fcnseg/info.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

struct BenchOptions {
  ModelChoice choice;       // A network's name gets seeded random weights.
  Size size;                // The network runs at exactly this size.
  std::optional<int> runs;  // By default, as many as take about two seconds.
  Compute compute;
};

// A layer, with those that its kernel takes in.
struct LayerTime {
  std::string name;
  std::string kernel;
  int channels = 0;
  Size size;
  double gflop = 0;         // Of the direct way, whichever the kernel takes.
  double kernel_gflop = 0;  // Of the matrix products that the kernel does take.
  double median_ms = 0;
};

struct BenchResult {
  std::string model;
  int classes = 0;
  int threads = 0;
  int runs = 0;
  double first_ms = 0;  // Includes planning and packing weights, and is left out of the rest.
  double median_ms = 0;
  double min_ms = 0;
  double peak_memory_mb = 0;  // Of the whole process.
  double peak_gflops = 0;  // The CPU's limit for float multiply-adds on these threads, as measured.
  std::vector<LayerTime> layers;
};

// Times 8-bit pixels in memory to labels in memory.
[[nodiscard]] BenchResult Bench(const BenchOptions& options, Observer& observer);

}  // namespace fcnseg
