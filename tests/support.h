#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

#include "base/random.h"
#include "base/raster.h"
#include "fcnseg/error.h"

// Helpers for the unit tests.
namespace fcnseg::testing {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "fcnseg-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path_ = name;
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  template <typename Bytes>
  [[nodiscard]] std::filesystem::path Write(const std::string& name, const Bytes& bytes) const {
    std::ofstream(path_ / name, std::ios::binary)
        .write(reinterpret_cast<const char*>(std::data(bytes)), std::ssize(bytes));
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

inline auto FailsWith(const std::string& text) {
  return ::testing::ThrowsMessage<Error>(::testing::HasSubstr(text));
}

inline std::vector<float> RandomValues(Index count, Random& random, double low = -1,
                                       double high = 1) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.Uniform(low, high));
  return values;
}

inline FeatureMap RandomMap(Size size, int channels, Random& random) {
  FeatureMap map(size, channels);
  map.values = RandomValues(size.area() * channels, random);
  return map;
}

// The largest difference, as a share of the largest expected value. NaN gives infinity.
inline double RelativeError(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  double difference = 0;
  double largest = 1e-30;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i] - expected[i])) return HUGE_VAL;
    difference = std::max<double>(difference, std::abs(actual[i] - expected[i]));
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  return difference / largest;
}

}  // namespace fcnseg::testing
