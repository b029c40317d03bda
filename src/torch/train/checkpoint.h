#pragma once

#include <filesystem>
#include <string>

#include "fcnseg/error.h"
#include "fcnseg/train.h"
#include "modelfile/model_file.h"
#include "torch/train/data_record.h"

namespace fcnseg {

inline constexpr int kCheckpointFormatVersion = 2;

// What a run was asked to do.
struct Request {
  std::filesystem::path data;
  TrainSettings settings;
  int threads = 0;  // Kept only until a checkpoint has its Platform.
};

// All that the last bits of a step depend on, beside the request.
struct Platform {
  std::string device;
  std::string build;
  int threads = 0;
  int ranks = 0;

  bool operator==(const Platform&) const = default;
};

// How far a run has come. No random state is needed: every draw is a function of the step.
struct Position {
  std::int64_t step = 0;
  double progress = 0;
  double seconds = 0;
  int validations = 0;
  double lr = 0;
  double loss_sum = 0;  // Of the `losses` steps since the last validation.
  std::int64_t losses = 0;
  double median_step_ms = 0;
  std::string metrics;  // The text of metrics.jsonl.
};

// What a checkpoint holds: a run between two steps.
struct SavedRun {
  Request request;  // With every setting chosen.
  Platform platform;
  DataRecord data;
  Position position;
  Model model;
  Weights optimizer;  // Empty before the first step and after the last.
};

class LaterFormat : public Error {
 public:
  using Error::Error;
};

// The file is a model file too. It appears whole or not at all. Throws Error.
void WriteSavedRun(const std::filesystem::path& file, const SavedRun& checkpoint);

// Throws LaterFormat if a later fcnseg wrote it, and Error if it is damaged.
[[nodiscard]] SavedRun ReadSavedRun(const std::filesystem::path& file);

// A request alone, as JSON. Both throw Error.
void WriteRequest(const std::filesystem::path& file, const Request& request);
[[nodiscard]] Request ReadRequest(const std::filesystem::path& file);

}  // namespace fcnseg
