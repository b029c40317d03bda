#pragma once

#include <string>
#include <vector>

#include "base/picture.h"
#include "fcnseg/inference.h"
#include "schema/preprocessing.h"

// The views that the network gets of an image, under each protocol.
namespace fcnseg {

// Throws OptionError if a setting is out of range or at odds with another.
void CheckInference(const Inference& inference);

[[nodiscard]] inline bool HasOneView(const Inference& inference) {
  return inference.scales.size() == 1 && !inference.flip && !inference.flip_vertical;
}

// The size and the views, in words.
[[nodiscard]] std::string DescribeViews(const Inference& inference,
                                        const WorkingResolution& resolution);

// The size at which the network sees an image, at one of the scales.
[[nodiscard]] Size ViewSize(const Inference& inference, const WorkingResolution& resolution,
                            Size image, double scale = 1);

// Bilinearly, as the library does that another project uses.
[[nodiscard]] FeatureMap ResizeAs(Protocol protocol, const Picture& picture, Size size);

// Makes the network's input for one scale after another.
class ScaleSeries {
 public:
  // Both must outlive it.
  ScaleSeries(const Picture& image, Protocol protocol, const Preprocessing& preprocessing)
      : image_(image), protocol_(protocol), preprocessing_(preprocessing) {}

  void Next(Size size, FeatureMap& input);

 private:
  const Picture& image_;
  Protocol protocol_;
  const Preprocessing& preprocessing_;
  std::optional<Picture> latest_;
};

struct Flip {
  bool horizontal = false;
  bool vertical = false;

  // In place. Applied twice, it changes nothing.
  void Apply(FeatureView map) const;
};

[[nodiscard]] std::vector<Flip> FlipsOf(const Inference& inference);

}  // namespace fcnseg
