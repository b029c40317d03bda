#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] fcnseg {

enum class Precision : std::uint8_t {
  kFloat32,
  kFast,  // 16-bit arithmetic in the layers where it is faster.
};

enum class Device : std::uint8_t { kCpu, kCuda };

// Where and how a network runs.
struct Compute {
  int threads = 0;  // 0 uses every core that the process may use.
  Precision precision = Precision::kFloat32;
  Device device = Device::kCpu;
};

}  // namespace fcnseg
