#include "torch/train/checkpoint.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "modelfile/safetensors.h"
#include "schema/settings_file.h"

// docs/training.md specifies what is written here.
namespace fcnseg {

// NOLINTBEGIN(misc-use-internal-linkage): these are found by the types' own namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Platform, device, build, threads, ranks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PairRecord, name, validates, picture, mask)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, step, progress, seconds, validations, lr, loss_sum,
                                   losses, median_step_ms, metrics)
// NOLINTEND(misc-use-internal-linkage)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kVersionKey = "fcnseg.run.version";
constexpr const char* kRunKey = "fcnseg.run";
constexpr const char* kChecksumKey = "fcnseg.run.checksum";
constexpr std::string_view kOptimizerPrefix = "optimizer.";

std::string Checksum(const std::string& text) { return fmt::format("{:016x}", HashOf(text)); }

std::string Dump(const json& stored) {
  return stored.dump(-1, ' ', false, json::error_handler_t::replace);
}

json ToJson(const Request& request) {
  return {{"data", request.data.string()}, {"settings", ToTexts(request.settings)}};
}

Request RequestFrom(const json& stored) {
  return {stored.at("data").get<std::string>(),
          FromTexts(stored.at("settings").get<SettingTexts>())};
}

// Format 1 had no settings for these. They are what its runs did, whatever the defaults become.
void MigrateFromFormat1(json& settings) {
  const json filled = {
      {"train_split", "train"},
      {"val_split", "auto"},
      {"fold", "none"},
      {"val_every", "0"},
      {"whole_images", "false"},
      {"augment", "{type: Standard, max_zoom: 1.4, flip_prob: 0.5, colour_range: 0.3}"},
      {"mean", "auto"},
      {"std", "auto"},
      {"channel_order", "auto"},
      {"momentum", "0.9"},
      {"decay_on", "filters"},
      {"backbone_lr_factor", settings.at("weights") == "none" ? "1" : "0.15"},
      {"head_lr_factor", "1"},
      {"aux_lr_factor", "1"},
      {"bias_lr_factor", "1"},
      {"freeze", "0"},
      {"freeze_norms", "false"},
      {"dice", "0"},
      {"schedule", "poly"},
      {"power", "0.9"},
      {"end_lr", "0"},
      {"warmup", "0.05"},
      {"warmup_iters", "0"},
      {"warmup_start", "0.1"},
      {"class_weights", "auto"},
      {"loss_reduction", "mean"},
      {"loss_weights", "auto"},
      {"loss_sampling", "1"},
      {"ohem_threshold", "0"},
      {"ohem_min_kept", "10000"}};
  settings.update(filled);
}

}  // namespace

void WriteSavedRun(const fs::path& file, const SavedRun& checkpoint) {
  Model model = checkpoint.model;
  for (const auto& [name, tensor] : checkpoint.optimizer) {
    model.weights.emplace(std::string(kOptimizerPrefix) + name, tensor);
  }
  const std::string run = Dump({{"request", ToJson(checkpoint.request)},
                                {"platform", checkpoint.platform},
                                {"pairs", checkpoint.data},
                                {"position", checkpoint.position}});
  WriteModel(file, model, IfExists::kReplace,
             {{kVersionKey, std::to_string(kCheckpointFormatVersion)},
              {kRunKey, run},
              {kChecksumKey, Checksum(run)}});
}

SavedRun ReadSavedRun(const fs::path& file) {
  auto metadata = ReadSafetensors(file).metadata;
  const int version = ParseNumber<int>(metadata[kVersionKey]).value_or(0);
  if (version > kCheckpointFormatVersion) {
    throw LaterFormat({file,
                       fmt::format("has checkpoint format {}, and this fcnseg reads up to {}",
                                   version, kCheckpointFormatVersion),
                       "Update fcnseg."});
  }
  if (version < 1 || metadata[kChecksumKey] != Checksum(metadata[kRunKey])) {
    throw Error(
        {file, "is damaged, or is not a checkpoint", "Copy it again from where it was made."});
  }
  json run = json::parse(metadata[kRunKey]);
  if (version == 1) MigrateFromFormat1(run.at("request").at("settings"));
  SavedRun checkpoint{.request = RequestFrom(run.at("request")),
                      .platform = run.at("platform").get<Platform>(),
                      .data = run.at("pairs").get<DataRecord>(),
                      .position = run.at("position").get<Position>(),
                      .model = ReadModel(file)};
  std::erase_if(checkpoint.model.weights, [&](const auto& entry) {
    const auto& [name, tensor] = entry;
    return name.starts_with(kOptimizerPrefix) &&
           checkpoint.optimizer.emplace(name.substr(kOptimizerPrefix.size()), tensor).second;
  });
  return checkpoint;
}

void WriteRequest(const fs::path& file, const Request& request) {
  json stored = ToJson(request);
  stored["threads"] = request.threads;
  WriteFile(file, Dump(stored), IfExists::kReplace);
}

Request ReadRequest(const fs::path& file) {
  try {
    const json stored = json::parse(ReadText(file));
    Request request = RequestFrom(stored);
    stored.at("threads").get_to(request.threads);
    return request;
  } catch (const json::exception&) {
    throw Error({file, "is damaged", "The run had not begun to learn: start it again."});
  }
}

}  // namespace fcnseg
