#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fcnseg/types.h"
#include "graph/weights.h"
#include "modelfile/stored_tensor.h"
#include "schema/preprocessing.h"

namespace fcnseg {

// What another framework's file holds, in its own names and layouts.
struct Checkpoint {
  Weights tensors;  // Floating-point ones only.
  bool is_caffe = false;
  std::vector<std::string> left_out;  // The keys of other tensors, such as an averaged copy's.
  // Where the file says.
  bool aligns_corners = false;
  std::optional<Preprocessing> normalization;  // Without a working resolution.
  std::optional<double> threshold;             // On the probability of a model with one score.
  std::string architecture;
  std::vector<std::string> class_names;
  std::vector<Rgb> class_colours;
};

// Reads PyTorch's two formats, safetensors, Paddle's pickles and Caffe's models, alone or in a
// .tar.gz, and tells them apart by their contents. Takes time and memory in proportion to the
// file's size, whatever it claims. Throws Error if it is none of these, or damaged.
[[nodiscard]] Checkpoint ReadCheckpoint(const std::filesystem::path& file);

// The same from memory, but it throws a std::exception that names the fault.
[[nodiscard]] Checkpoint ParseCheckpoint(const SharedBytes& file);

}  // namespace fcnseg
