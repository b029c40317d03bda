#pragma once

#include <cstdint>
#include <optional>
#include <set>

namespace fcnseg {

// Identifies a picture by its decoded pixels, whatever its file is called.
using Fingerprint = std::uint64_t;

// What a model remembers of its training, so that scoring can tell seen pictures from new ones.
struct TrainingRecord {
  std::set<Fingerprint> trained_on;  // By this model or an ancestor: a model that it started from.
  std::set<Fingerprint> validated_on;  // By this model.
  std::int64_t iterations = 0;
  std::optional<double> validation_miou;
  // Images that were left out of a run, but are near duplicates or neighbors of images that the run
  // or an ancestor trained on: the hold-out's gap, and leaks between the data's own splits.
  std::set<Fingerprint> near_training;
  std::set<Fingerprint> ancestors_validated_on;

  bool operator==(const TrainingRecord&) const = default;
};

}  // namespace fcnseg
