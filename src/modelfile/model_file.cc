#include "modelfile/model_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/enum_names.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "graph/graph_json.h"
#include "modelfile/safetensors.h"
#include "schema/label_json.h"

// docs/model-file.md specifies what is written here.
namespace fcnseg {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kVersionKey = "fcnseg.version";
constexpr const char* kModelKey = "fcnseg.model";
constexpr const char* kChecksumKey = "fcnseg.checksum";
constexpr std::array<std::string_view, 3> kRuleNames = {"scale", "long_side", "short_side"};

void Require(bool condition, const std::string& fault) {
  if (!condition) throw std::invalid_argument(fault);
}

std::string Hex(std::uint64_t bits) { return fmt::format("{:016x}", bits); }

std::string Checksum(const std::string& description, const Weights& weights, int version) {
  std::uint64_t hash = HashOf(description, version - 1);
  for (const auto& [name, tensor] : weights) hash = HashOf(tensor.values(), hash);
  return Hex(hash);
}

json ToJson(const Preprocessing& preprocessing) {
  const WorkingResolution& resolution = preprocessing.resolution;
  return {{"resolution",
           {{"rule", NameOf(resolution.rule, kRuleNames)},
            {"value", resolution.value},
            {"enlarges", resolution.enlarges}}},
          {"channel_order", preprocessing.channel_order},
          {"mean", preprocessing.mean},
          {"deviation", preprocessing.deviation},
          {"wide_samples", preprocessing.wide_samples}};
}

json ToJson(const std::set<Fingerprint>& pictures) {
  json list = json::array();
  for (const Fingerprint picture : pictures) list.push_back(Hex(picture));
  return list;
}

json ToJson(const TrainingRecord& record) {
  return {{"trained_on", ToJson(record.trained_on)},
          {"validated_on", ToJson(record.validated_on)},
          {"near_training", ToJson(record.near_training)},
          {"ancestors_validated_on", ToJson(record.ancestors_validated_on)},
          {"iterations", record.iterations},
          {"validation_miou", record.validation_miou ? json(*record.validation_miou) : json()}};
}

Preprocessing ReadPreprocessing(const json& stored) {
  const json& resolution = stored.at("resolution");
  return {
      .resolution = {FromName<WorkingResolution::Rule>(resolution.at("rule").get<std::string>(),
                                                       kRuleNames),
                     resolution.at("value").get<double>(), resolution.at("enlarges").get<bool>()},
      .channel_order = stored.at("channel_order").get<std::vector<int>>(),
      .mean = stored.at("mean").get<std::vector<float>>(),
      .deviation = stored.at("deviation").get<std::vector<float>>(),
      .wide_samples = stored.at("wide_samples").get<bool>()};
}

std::set<Fingerprint> ReadPictures(const json& list) {
  std::set<Fingerprint> pictures;
  for (const json& text : list) pictures.insert(std::stoull(text.get<std::string>(), nullptr, 16));
  return pictures;
}

TrainingRecord ReadTraining(const json& stored) {
  TrainingRecord record{
      .trained_on = ReadPictures(stored.at("trained_on")),
      .validated_on = ReadPictures(stored.at("validated_on")),
      .iterations = stored.at("iterations").get<std::int64_t>(),
      .near_training = ReadPictures(stored.at("near_training")),
      .ancestors_validated_on = ReadPictures(stored.at("ancestors_validated_on"))};
  if (const json& miou = stored.at("validation_miou"); !miou.is_null()) {
    record.validation_miou = miou.get<double>();
  }
  return record;
}

void RequireConsistent(const Model& model) {
  const std::vector<std::string> mismatches =
      FindMismatches(Parameters(model.graph), model.weights);
  Require(mismatches.empty(), Listed(mismatches));
  Require(model.labels.size() == model.graph.classes() && model.labels.size() <= kMaxClasses,
          "its classes are not those of its graph");

  const Preprocessing& preprocessing = model.preprocessing;
  const std::size_t channels = model.graph[Graph::kInput].channels;
  Require(preprocessing.channel_order.size() == channels && preprocessing.mean.size() == channels &&
              preprocessing.deviation.size() == channels && preprocessing.resolution.value > 0 &&
              std::ranges::min(preprocessing.deviation) > 0 &&
              std::ranges::min(preprocessing.channel_order) >= 0,
          "its preprocessing does not fit its graph");
}

void UpgradeVersion1(json& stored) {
  for (json& node : stored.at("graph").at("nodes")) {
    if (node.at("op") == "crop") node["rule"] = "inside";
    if (node.at("op") == "dropout") node["whole_channels"] = false;
  }
  for (json& output : stored.at("graph").at("outputs")) output["target"] = "pixels";
  stored.at("preprocessing").at("resolution")["enlarges"] = true;
  stored.at("preprocessing")["wide_samples"] = false;
  stored.at("labels").update({{"aliases", json::object()}, {"rest_is_background", false}});
}

void UpgradeVersion2(json& stored) {
  stored.at("training")
      .update({{"near_training", json::array()}, {"ancestors_validated_on", json::array()}});
}

Model Parse(Safetensors contents, int version) {
  const std::string& description = contents.metadata[kModelKey];
  Require(contents.metadata[kChecksumKey] == Checksum(description, contents.tensors, version),
          "its contents do not match their checksum");
  json stored = json::parse(description);
  if (version == 1) UpgradeVersion1(stored);
  if (version <= 2) UpgradeVersion2(stored);
  Model model{.architecture = stored.at("architecture").get<std::string>(),
              .graph = GraphFromJson(stored.at("graph")),
              .weights = std::move(contents.tensors),
              .labels = LabelsFromJson(stored.at("labels")),
              .preprocessing = ReadPreprocessing(stored.at("preprocessing")),
              .training = ReadTraining(stored.at("training"))};
  RequireConsistent(model);
  return model;
}

Safetensors ReadIfSafetensors(const fs::path& file, FileAccess access) {
  return StartsAsSafetensors(MappedFile(file).bytes()) ? ReadSafetensors(file, access)
                                                       : Safetensors{};
}

}  // namespace

bool IsModelFile(const fs::path& file) {
  return ReadIfSafetensors(file, FileAccess::kMap).metadata.contains(kVersionKey);
}

Model ReadModel(const fs::path& path) {
  const fs::path file = fs::is_directory(path) ? path / kModelFileName : path;
  constexpr const char* kRemedy = "Give a run folder that `fcnseg train` wrote, or its model file.";
  if (std::error_code error; !fs::exists(file, error)) {
    throw Error({file, error ? "cannot be read: " + error.message() : "there is no such model",
                 error ? "Check the folder's permissions." : kRemedy});
  }

  Safetensors contents = ReadIfSafetensors(file, FileAccess::kCopy);
  if (!contents.metadata.contains(kVersionKey)) {
    throw Error(
        {file, "is not an fcnseg model",
         fmt::format("{} `fcnseg import` converts other frameworks' checkpoints.", kRemedy)});
  }
  const int version = ParseNumber<int>(contents.metadata[kVersionKey]).value_or(0);
  if (version > kModelFormatVersion) {
    throw Error({file,
                 fmt::format("has format version {}, and this fcnseg reads up to {}", version,
                             kModelFormatVersion),
                 "Update fcnseg."});
  }
  try {
    Require(version > 0, "its format version is malformed");
    return Parse(std::move(contents), version);
  } catch (const std::exception& error) {
    throw Error({file, fmt::format("is damaged: {}", error.what()),
                 "Copy it again from where it was made, or train again."});
  }
}

void WriteModel(const fs::path& file, const Model& model, IfExists if_exists,
                std::map<std::string, std::string> metadata) {
  const json stored = {{"architecture", model.architecture},
                       {"graph", GraphToJson(model.graph)},
                       {"labels", LabelsToJson(model.labels)},
                       {"preprocessing", ToJson(model.preprocessing)},
                       {"training", ToJson(model.training)}};
  const std::string description = stored.dump(-1, ' ', false, json::error_handler_t::replace);
  metadata[kVersionKey] = std::to_string(kModelFormatVersion);
  metadata[kModelKey] = description;
  metadata[kChecksumKey] = Checksum(description, model.weights, kModelFormatVersion);
  WriteSafetensors(file, {model.weights, std::move(metadata)}, if_exists);
}

}  // namespace fcnseg
