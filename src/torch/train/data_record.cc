#include "torch/train/data_record.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/text.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// The counts show changes that the samples do not, such as another palette. Checkpoints store this.
std::uint64_t HashOfMask(const Example& example) {
  std::uint64_t hash = example.mask.hash;
  for (const auto& [label, pixels] : example.pixels) {
    hash = HashOf(std::array<std::int64_t, 2>{label, pixels}, hash);
  }
  return hash;
}

}  // namespace

DataRecord RecordOf(const Partition& partition, const fs::path& data) {
  DataRecord record;
  for (const bool validates : {false, true}) {
    for (const Example& example : validates ? partition.validation : partition.train) {
      record.push_back({GetRelativeName(example.files, data), validates, example.fingerprint,
                        HashOfMask(example)});
    }
  }
  return record;
}

std::string FormatSplit(const DataRecord& record) {
  using nlohmann::json;
  json split = {{"train", json::array()}, {"val", json::array()}};
  for (const PairRecord& pair : record)
    split[pair.validates ? "val" : "train"].push_back(pair.name);
  return split.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

std::uint64_t Digest(const DataRecord& record) {
  std::uint64_t hash = 0;
  for (const PairRecord& pair : record) {
    hash = HashOf(std::array{std::uint64_t{pair.validates}, pair.picture, pair.mask}, hash);
  }
  return hash;
}

std::vector<std::string> Changes(const DataRecord& before, const DataRecord& now) {
  if (Digest(before) == Digest(now)) return {};
  std::map<std::string, const PairRecord*> unmatched;
  for (const PairRecord& pair : before) unmatched[pair.name] = &pair;
  std::map<std::string, std::vector<std::string>> files_by_change;
  std::vector<std::string> moved;
  for (const PairRecord& pair : now) {
    const auto match = unmatched.extract(pair.name);
    if (!match) {
      files_by_change["added"].push_back(pair.name);
    } else if (match.mapped()->picture != pair.picture) {
      files_by_change["with another picture"].push_back(pair.name);
    } else if (match.mapped()->mask != pair.mask) {
      files_by_change["with another mask"].push_back(pair.name);
    } else if (match.mapped()->validates != pair.validates) {
      moved.push_back(pair.name);
    }
  }
  for (const auto& [name, pair] : unmatched) files_by_change["removed"].push_back(name);
  // Any other change may move the hold-out, which is then no news.
  if (files_by_change.empty() && !moved.empty()) files_by_change["in another split"] = moved;

  std::vector<std::string> changes;
  changes.reserve(files_by_change.size());
  for (const auto& [change, files] : files_by_change) {
    changes.push_back(
        fmt::format("{} {} ({})", Counted(std::ssize(files), "image"), change, Listed(files)));
  }
  if (changes.empty()) changes.emplace_back("the images are in another order");
  return changes;
}

}  // namespace fcnseg
