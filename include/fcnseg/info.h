#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fcnseg/observer.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

// A stored model, or a network of the catalog.
struct ModelChoice {
  // A model file, a run folder, a published model's name or a network's name.
  std::string model;
  // For a network's name only.
  std::optional<int> classes;  // 21 by default.
  std::optional<int> output_stride;
};

struct LayerInfo {
  std::string name;  // Empty for most layers without parameters.
  std::string op;
  std::string details;  // As in "3x3 d2".
  int channels = 0;
  Size size;
  std::int64_t parameters = 0;  // The learned ones.
  std::int64_t flops = 0;       // Twice the multiply-adds.
  double stride = 1;
  std::optional<double> receptive_field;  // In the input's pixels; empty for the whole image.
  bool training_only = false;
};

struct ModelInfo {
  std::string model;
  Size size;
  std::vector<LayerInfo> layers;
  std::int64_t parameters = 0;  // Those that only training uses too.
  std::int64_t flops = 0;       // Of prediction.
  std::vector<std::string> warnings;

  // These three are empty for a network of the catalog.
  std::vector<std::string> class_names;
  std::string resolution;
  std::string normalisation;
  int classes = 0;
  std::string pretrained;  // Empty for a stored model.
};

// For an input of exactly `size`.
[[nodiscard]] ModelInfo DescribeModel(const ModelChoice& choice, Size size, Observer& observer);

}  // namespace fcnseg
