#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fcnseg/observer.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

// What weights cannot tell. Each that is left empty gets the usual value of the checkpoint's
// origin.
struct ImportSettings {
  std::optional<std::string> model;
  std::optional<int> output_stride;
  // Names with commas between them, or "voc", "ade20k", "cityscapes", "context" or "numbered".
  std::optional<std::string> classes;
  std::optional<std::string> normalisation;  // "imagenet", "caffe" or "paddleseg".
  // The working resolution: at most one of these.
  std::optional<double> scale;
  std::optional<int> long_side;
  std::optional<int> short_side;
};

struct ImportOptions {
  std::string checkpoint;  // A file, or an http or https address.
  std::filesystem::path out;
  ImportSettings settings;
  bool overwrite = false;
};

struct Assumption {
  std::string what;    // As in "output stride 8".
  std::string option;  // What on the command line would set it otherwise, if anything.
};

struct ImportReport {
  std::string model;
  std::string origin;
  int tensors = 0;                    // Of the checkpoint.
  std::vector<std::string> left_out;  // What else it holds, which prediction does not use.
  std::vector<std::string> classes;
  std::vector<Assumption> assumptions;
};

// Converts another framework's trained model to a model file.
[[nodiscard]] ImportReport Import(const ImportOptions& options, Observer& observer);

struct ExportOptions {
  std::filesystem::path model;  // A model file, a run folder or a published model's name.
  std::filesystem::path out;
  bool native_size = false;  // Run the network at the input's size, not at the working resolution.
  bool overwrite = false;
};

// Writes an ONNX file that holds all the preprocessing, for any batch, height and width.
void Export(const ExportOptions& options, Observer& observer);

}  // namespace fcnseg
