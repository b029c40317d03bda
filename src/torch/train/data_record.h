#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/partition.h"

namespace fcnseg {

// What a run remembers of a pair, to tell whether it is still the same.
struct PairRecord {
  std::string name;  // Within the data, which may move.
  bool validates = false;
  Fingerprint picture = 0;
  std::uint64_t mask = 0;
};

// In the order of training, and then of validation.
using DataRecord = std::vector<PairRecord>;

[[nodiscard]] DataRecord RecordOf(const Partition& partition, const std::filesystem::path& data);

// The text of a run's split.json.
[[nodiscard]] std::string FormatSplit(const DataRecord& record);

// Equal for records that train alike, whatever their files are called.
[[nodiscard]] std::uint64_t Digest(const DataRecord& record);

// A phrase for each kind of change, with the files that it concerns. None if the digests are equal.
[[nodiscard]] std::vector<std::string> Changes(const DataRecord& before, const DataRecord& now);

}  // namespace fcnseg
