#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fcnseg/predict.h"
#include "image/decode.h"

namespace fcnseg {

inline constexpr const char* kAreasFile = "areas.csv";
inline constexpr const char* kObjectsFile = "objects.csv";

// A picture and the files to write for it; empty paths are not wanted.
struct Job {
  std::filesystem::path image;
  Page page;
  bool raster = false;  // Georeferenced or a big TIFF, so that its pictures are TIFF files.
  bool big = false;
  std::filesystem::path mask, overlay, cutout, confidence, probabilities, labelme, geojson;
};

// Adds an input to `failed` if it cannot be listed, or its results would replace what they may not.
// Throws Error if the tables would.
[[nodiscard]] std::vector<Job> PlanJobs(const PredictOptions& options, std::vector<Problem>& failed,
                                        Observer& observer);

// Whether predict gives this name to a picture that is not a mask.
[[nodiscard]] bool IsSidePicture(const std::filesystem::path& file);

}  // namespace fcnseg
