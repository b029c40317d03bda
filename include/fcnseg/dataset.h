#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fcnseg/error.h"
#include "fcnseg/observer.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

struct CheckOptions {
  std::filesystem::path data;     // A folder, or a YAML file that describes one.
  std::vector<std::string> only;  // If any, the classes that are not made background.
  // A .png or .jpg file outside the data, for a contact sheet of overlays.
  std::optional<std::filesystem::path> preview;
  bool overwrite = false;  // Replace an earlier preview.
  int threads = 0;         // 0 uses every core that the process may use.
};

struct SizeSummary {
  Size size;
  int images = 0;
};

struct ClassSummary {
  std::string name;
  std::string mask_values;  // As text: "0", "7, 8" or "#804080".
  std::int64_t pixels = 0;
  int images = 0;  // That hold it.
};

struct DatasetReport {
  std::string layout;
  std::map<std::string, int> splits;  // Pairs in each.
  std::string image_format;           // As a model would take them: "8-bit grey or RGB".
  std::vector<SizeSummary> sizes;     // The commonest first.
  std::vector<ClassSummary> classes;
  std::int64_t ignored_pixels = 0;
  std::vector<Problem> errors;    // These stop training.
  std::vector<Problem> warnings;  // These do not.
};

// Reads every pair as training would. Throws Error if no pairs can be found, or they are in doubt.
[[nodiscard]] DatasetReport CheckDataset(const CheckOptions& options, Observer& observer);

// Draws `pairs` pictures of shapes, with masks and a dataset.yaml, into a new folder.
void GenerateDataset(const std::filesystem::path& folder, int pairs, std::uint64_t seed);

}  // namespace fcnseg
