#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/weights.h"
#include "schema/known_datasets.h"
#include "schema/preprocessing.h"

// The projects that checkpoints come from: what each calls our layers, and how it prepares images.
namespace fcnseg {

// Replaces text in "^<layer>$<tensor>", as in "^backbone.conv1$weight".
struct Rename {
  std::string from;
  std::string to;
};

struct Naming {
  // How a convolution and its normalisation end their names in a head, where ours are ".0" and
  // ".1".
  std::string_view conv = ".0";
  std::string_view norm = ".1";
  std::vector<Rename> renames;  // Applied in turn.

  [[nodiscard]] std::string Of(std::string_view layer, std::string_view tensor) const;
};

enum class Layout : std::uint8_t {
  kPyTorch,
  kPaddle,      // A matrix is [in, out].
  kTensorFlow,  // A filter is [height, width, in, out], or [height, width, out, in] if transposed.
};

struct Origin {
  std::string_view name;
  std::string_view sign;  // Starts some name in each of its checkpoints.
  bool is_caffe = false;
  std::vector<std::string_view> heads;  // Empty for all, as is `backbones`.
  std::vector<std::string_view> backbones;
  std::string_view option;  // Goes with each of its models.
  Naming naming;
  Layout layout = Layout::kPyTorch;
  std::vector<std::string_view> unused;  // Starts of names that its networks hold but never read.
  Preprocessing preprocessing;
  std::vector<KnownDataset> datasets;  // Of its published models.
  // Its default on the probability of a model with one score, if it has such a setting.
  std::optional<double> threshold;
};

// Where two fit a checkpoint equally, the earlier is meant.
[[nodiscard]] std::span<const Origin> Origins();

// The names of image classifiers, once "backbone." is taken off ours.
struct ClassifierOrigin {
  Naming naming;
  Preprocessing preprocessing;
};
[[nodiscard]] std::span<const ClassifierOrigin> ClassifierOrigins();

// "imagenet", "caffe" or "paddleseg". Throws OptionError for another name.
[[nodiscard]] Preprocessing NamedNormalisation(std::string_view name,
                                               WorkingResolution resolution = {});

}  // namespace fcnseg
