#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/error.h"
#include "image/decode.h"

namespace fcnseg {

inline constexpr std::string_view kTrainSplit = "train";
inline constexpr std::string_view kValSplit = "val";
inline constexpr std::string_view kTestSplit = "test";
// The one split of data that has none.
inline constexpr std::string_view kAllSplit = "all";

struct Drawing;

// The class whose pixels a mask file marks.
struct MaskClass {
  std::string name;
  std::uint16_t value = 0;  // Set from the name once all names are known.
};

// An image and where its labels are.
struct Pair {
  std::filesystem::path image;  // A LabelMe file, if the image is only inside it.
  std::filesystem::path mask;   // With a drawing, the file that it came from.
  std::string split;
  Page image_page;
  Page mask_page;
  std::vector<std::filesystem::path> more_masks;  // One for each further object or class.
  std::shared_ptr<Drawing> drawing;
  std::vector<Page> more_mask_pages;  // One for each of `more_masks`, or empty.
  // For `mask` and then each of `more_masks`, if each file marks one class; otherwise empty.
  std::vector<MaskClass> mask_classes;
  // The pixels that the mask's alpha or mask band hides read as a no-data value of 0.
  bool hidden_pixels_are_zero = false;
};

// What is wrong with a data set.
struct Findings {
  std::vector<Problem> errors;
  std::vector<Problem> warnings;

  void Add(Findings other);
  // Throws one Error that tells of all the errors, if there are any.
  void ThrowErrors(const std::filesystem::path& data) const;
};

}  // namespace fcnseg
