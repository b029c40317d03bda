#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/compute.h"
#include "fcnseg/error.h"
#include "fcnseg/inference.h"
#include "fcnseg/observer.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

// What a predicted mask holds.
enum class MaskValues : std::uint8_t {
  kNumbers,  // Class numbers, as the indices of a palette.
  kData,     // What the training masks held for each class.
  kColours,  // Each class's colour, as RGB.
};

// Reads "numbers", "data" or "colours". Throws OptionError.
[[nodiscard]] MaskValues ParseMaskValues(std::string_view name);

// What to write for each image besides its mask, <stem>.png. For a georeferenced image or a big
// TIFF, the mask and every other picture is a .tif.
struct Outputs {
  MaskValues values = MaskValues::kNumbers;
  bool overlay = false;        // <stem>.overlay.jpg
  bool cutout = false;         // <stem>.cutout.png
  bool confidence = false;     // <stem>.confidence.png
  bool probabilities = false;  // <stem>.npy
  bool labelme = false;        // <stem>.json
  bool geojson = false;        // <stem>.geojson
  bool measure = false;        // areas.csv and objects.csv, for all images together

  // The classes of cut-outs, objects and polygons. By default, all but the background.
  std::vector<std::string> only;
  std::int64_t min_pixels = 1;  // Of an object or a polygon.
  double simplify = 1;          // How many pixels a LabelMe polygon may stray.
  bool wgs84 = false;  // GeoJSON is in longitude and latitude (RFC 7946), not in the image's CRS.
};

struct PredictOptions {
  std::filesystem::path model;                // A model file, a run folder or a published name.
  std::vector<std::filesystem::path> inputs;  // Images, or folders of them.
  std::filesystem::path out;                  // Its subfolders mirror those of the inputs.
  Outputs outputs;
  Inference inference;
  bool recursive = false;  // Enter the subfolders of a folder that has images of its own, too.
  bool stitch = false;     // Shift and stitch instead of upsampling.
  bool overwrite = false;  // Replace earlier results; never an input.
  Compute compute;
};

struct Prediction {
  std::filesystem::path image;
  std::filesystem::path mask;
};

struct PredictReport {
  std::vector<Prediction> written;
  std::vector<Problem> failed;
};

// Writes a mask for every input that it can, and reports the others. Throws Error only if the
// model, the options or the output folder is unusable.
[[nodiscard]] PredictReport PredictFiles(const PredictOptions& options, Observer& observer);

}  // namespace fcnseg
