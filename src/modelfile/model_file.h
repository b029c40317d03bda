#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "base/atomic_file.h"
#include "graph/graph.h"
#include "graph/weights.h"
#include "schema/label_table.h"
#include "schema/preprocessing.h"
#include "schema/training_record.h"

namespace fcnseg {

inline constexpr int kModelFormatVersion = 3;
// The model's name in a run folder.
inline constexpr std::string_view kModelFileName = "model.safetensors";

// All that is needed to predict and to score honestly.
struct Model {
  std::string architecture;  // For people to read: `graph` alone defines the network.
  Graph graph;
  Weights weights;
  LabelTable labels;
  Preprocessing preprocessing;
  TrainingRecord training;
};

// Whether the file claims to be one.
[[nodiscard]] bool IsModelFile(const std::filesystem::path& file);

// `path` is a model file or a run folder. Throws Error unless the model is whole and consistent.
[[nodiscard]] Model ReadModel(const std::filesystem::path& path);

// `metadata` is stored beside the model's own.
void WriteModel(const std::filesystem::path& file, const Model& model, IfExists if_exists,
                std::map<std::string, std::string> metadata = {});

}  // namespace fcnseg
