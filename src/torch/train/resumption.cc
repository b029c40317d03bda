#include "torch/train/resumption.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "data/labels/decoded_samples.h"
#include "schema/settings_file.h"

namespace fcnseg {
namespace {

// As a checkpoint stores them, which is without bytes that are not UTF-8.
std::string StoredNames(const LabelTable& labels) {
  return nlohmann::json(labels.Names())
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void RequireSameData(const SavedRun& checkpoint, const Dataset& dataset, const DataRecord& record) {
  std::vector<std::string> changes = Changes(checkpoint.data, record);
  const LabelTable& before = checkpoint.model.labels;
  const LabelTable& now = dataset.labels;
  if (StoredNames(before) != StoredNames(now)) {
    changes.push_back(fmt::format("the classes were {}, and are {}", Listed(before.Names(), 12),
                                  Listed(now.Names(), 12)));
  } else if (before.Lookup() != now.Lookup() || before.reading != now.reading) {
    changes.emplace_back("mask values stand for other classes");
  } else if (std::ranges::any_of(dataset.examples, [&](const Example& example) {
               return WasReadInverted(before, example.mask);
             })) {
    changes.emplace_back(
        "masks that display 0 as white were read inverted, and are read as stored");
  }
  if (changes.empty()) return;
  throw Error(
      {dataset.source, fmt::format("has changed since the run began: {}", fmt::join(changes, "; ")),
       "Put the data back as it was, or start a new run from this one's model with --weights."});
}

}  // namespace

Request ResumedRequest(const Request& own, const Request& asked) {
  SettingTexts fixed = ToTexts(own.settings);
  for (const auto& [key, text] : ToTexts(asked.settings)) {
    if (key == "accumulate" || key == "precision" || Lowercase(text) == Lowercase(fixed[key])) {
      continue;
    }
    throw OptionError(
        {.cause = fmt::format("a resumed run keeps its settings, and {} was {}, not {}", key,
                              fixed[key].empty() ? "not set" : fixed[key], text),
         .remedy =
             "Leave that option out, or start a new run from this one's model with --weights."});
  }
  Request request = own;
  if (!asked.data.empty()) request.data = asked.data;
  if (asked.settings.accumulate) request.settings.accumulate = asked.settings.accumulate;
  if (asked.settings.precision) request.settings.precision = asked.settings.precision;
  return request;
}

Partition ResumePartition(const SavedRun& checkpoint, const Dataset& dataset, const Recipe& recipe,
                          Observer& observer) {
  std::set<Fingerprint> held_out;
  std::set<Fingerprint> gap = checkpoint.model.training.near_training;
  for (const PairRecord& pair : checkpoint.data) {
    if (pair.validates) held_out.insert(pair.picture);
    gap.erase(pair.picture);
  }
  Partition partition = RestorePartition(dataset, recipe, held_out, gap, observer);
  RequireSameData(checkpoint, dataset, RecordOf(partition, dataset.source));
  return partition;
}

void AnnounceResumption(const SavedRun& checkpoint, const TrainSettings& settings,
                        const Platform& platform, Observer& observer) {
  observer.Note(fmt::format("Resuming after step {}, at {:.0f}% of the budget.",
                            checkpoint.position.step,
                            std::floor(100 * checkpoint.position.progress)));
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view what, const auto& before, const auto& now) {
    if (before != now) changes.push_back(fmt::format("{}: {}, now {}", what, before, now));
  };
  const Platform& before = checkpoint.platform;
  compare("device", before.device, platform.device);
  compare("build", before.build, platform.build);
  compare("threads", before.threads, platform.threads);
  compare("ranks", before.ranks, platform.ranks);
  SettingTexts texts = ToTexts(settings);
  for (const auto& [key, text] : ToTexts(checkpoint.request.settings)) {
    compare(key, text, texts[key]);
  }
  if (changes.empty()) return;
  observer.Warn(
      fmt::format("The run goes on, but will not end bit for bit as an unbroken one would ({}).",
                  fmt::join(changes, "; ")));
}

}  // namespace fcnseg
