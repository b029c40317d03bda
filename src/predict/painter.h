#pragma once

#include <string>
#include <vector>

#include "fcnseg/predict.h"
#include "image/image_writer.h"
#include "schema/label_table.h"

namespace fcnseg {

// Turns labels into the pictures that were asked for.
class Painter {
 public:
  // Throws OptionError if the outputs do not suit the classes.
  Painter(const LabelTable& table, const Outputs& outputs);

  [[nodiscard]] const LabelTable& table() const { return table_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<Rgb>& colours() const { return colours_; }
  // By class, whether it goes into cut-outs, objects and polygons.
  [[nodiscard]] const std::vector<bool>& chosen() const { return chosen_; }

  // With `gaps`, labels may be kIgnoreLabel: that becomes the no-data value, or clear among
  // colours.
  [[nodiscard]] ImageStyle MaskStyle(const TextTags& tags, bool gaps) const;
  [[nodiscard]] Picture Mask(LabelMap labels, bool gaps) const;

  // RGBA. What is cut away is black too, so that it cannot be brought back.
  [[nodiscard]] Image Cutout(const Image& rgb, const LabelMap& labels) const;

  // From 1 to 255, and 0 where there is no label.
  [[nodiscard]] static Image Confidence(const FeatureMap& confidence, const LabelMap& labels);

 private:
  LabelTable table_;
  std::vector<std::string> names_;
  std::vector<Rgb> colours_;
  std::vector<bool> chosen_;
  // What a mask holds for each class. Both are empty for class numbers.
  std::vector<std::uint16_t> mask_numbers_;
  std::vector<Rgb> mask_colours_;
  bool wide_ = false;
  std::uint16_t no_data_ = 0;
};

}  // namespace fcnseg
