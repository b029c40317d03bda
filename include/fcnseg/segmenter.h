#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "fcnseg/compute.h"
#include "fcnseg/error.h"
#include "fcnseg/inference.h"
#include "fcnseg/observer.h"
#include "fcnseg/types.h"

namespace [[gnu::visibility("default")]] fcnseg {

enum class SampleType : std::uint8_t { kUint8, kUint16, kFloat32 };
enum class ChannelOrder : std::uint8_t { kRgb, kBgr };

// An image in the caller's memory, row by row, with a pixel's channels side by side. Not owning.
struct Pixels {
  const void* data = nullptr;  // The top left pixel.
  Size size;
  // As the model's training images had. Grey stands for RGB, and alpha after RGB is dropped.
  int channels = 3;
  SampleType type = SampleType::kUint8;
  ChannelOrder order = ChannelOrder::kRgb;
  // Bytes from one row to the next, negative for rows stored bottom up; or 0 if nothing pads them.
  std::ptrdiff_t row_stride = 0;
};

struct SegmentOptions {
  Inference inference;
  bool confidence = false;
  bool probabilities = false;
};

// Row by row, at the image's size. What was not asked for is empty.
struct Segmentation {
  Size size;
  std::vector<Label> labels;
  std::vector<float> confidence;     // The best class's probability.
  std::vector<float> probabilities;  // Classes x height x width.
};

// A loaded model. Any number of threads may predict with it at once: they share its weights, and
// each call runs on Compute::threads threads of its own.
class Segmenter {
 public:
  // `model` is a model file, a run folder or a published name. Throws Error.
  explicit Segmenter(const std::filesystem::path& model, const Compute& compute = {},
                     Observer* observer = nullptr);
  Segmenter(Segmenter&&) noexcept;
  Segmenter& operator=(Segmenter&&) noexcept;
  ~Segmenter();

  // By class number.
  [[nodiscard]] std::vector<std::string> class_names() const;
  [[nodiscard]] std::vector<Rgb> class_colours() const;

  // Throws OptionError if the pixels do not suit the model or an option is out of range. An image
  // that is tiled reports its progress, and may be cancelled.
  [[nodiscard]] Segmentation Predict(const Pixels& pixels, const SegmentOptions& options = {},
                                     Observer* observer = nullptr) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace fcnseg
