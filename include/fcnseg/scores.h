#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] fcnseg {

// Scores are fractions, and empty where their denominator is zero.
struct ClassScores {
  std::string name;
  std::int64_t pixels = 0;  // In the truth.
  std::optional<double> iou;
  std::optional<double> precision;
  std::optional<double> recall;
  std::optional<double> dice;
};

struct Interval {
  double low = 0;
  double high = 0;
};

// From one confusion matrix over all images. Means skip the classes whose score is undefined.
struct Scores {
  std::optional<double> miou;
  std::optional<double> pixel_accuracy;
  std::optional<double> mean_accuracy;
  std::optional<double> fw_iou;
  std::optional<double> kappa;
  std::optional<double> dice;
  std::vector<ClassScores> classes;
  // The middle 95% of the mean IoU over 1000 resamplings of the groups of similar images, if there
  // are two or more.
  std::optional<Interval> miou_interval;
};

// One JSON object with the fields above, and null for an empty score.
[[nodiscard]] std::string ToJson(const Scores& scores);

}  // namespace fcnseg
