#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fcnseg/evaluate.h"
#include "fcnseg/types.h"

namespace fcnseg {

// Pixel counts by true and predicted class, summed over any number of images.
class ConfusionMatrix {
 public:
  // One class in one image: the pixels that have it in both masks, and in either.
  struct Overlap {
    std::int64_t image = 0;
    std::int64_t label = 0;
    std::int64_t both = 0;
    std::int64_t either = 0;

    bool operator==(const Overlap&) const = default;
  };
  struct ImageScore {
    std::int64_t image = 0;
    double miou = 0;
  };

  explicit ConfusionMatrix(std::vector<std::string> class_names);

  // Adds the next image. Skips the pixels whose truth is kIgnoreLabel; one that is predicted so is
  // a miss. Throws std::invalid_argument if the sizes differ or any other label is not a class.
  void Add(std::span<const Label> truth, std::span<const Label> predicted) {
    Add(image_count_++, truth, predicted);
  }
  // The same for images that come in any order, each with its own index.
  void Add(std::int64_t image, std::span<const Label> truth, std::span<const Label> predicted);

  // A number for each image. The interval resamples the images with one number together, and by
  // default each image alone.
  void SetGroups(std::vector<std::int64_t> groups) { groups_ = std::move(groups); }

  [[nodiscard]] Scores Score() const;
  // For the images that were given to Add, by their indices and without their files.
  [[nodiscard]] std::vector<ImageScores> ScoreImages() const;
  [[nodiscard]] std::int64_t Count(std::size_t truth, std::size_t predicted) const {
    return counts_[truth * (names_.size() + 1) + predicted];
  }
  // From the worst to the best, without those whose pixels are all ignored.
  [[nodiscard]] std::vector<ImageScore> RankImages() const;

  // The rest is for counts that are made elsewhere, on a GPU or by other ranks.

  // A row for each true class, with a column for each predicted one and a last for kIgnoreLabel.
  [[nodiscard]] std::span<std::int64_t> counts() { return counts_; }
  // Those of one image are together, in order of class.
  [[nodiscard]] std::vector<Overlap>& overlaps() { return overlaps_; }
  // The next image's overlaps, by class.
  void AddOverlaps(std::span<const std::int64_t> both, std::span<const std::int64_t> either) {
    AddOverlaps(image_count_++, both, either);
  }

 private:
  void AddOverlaps(std::int64_t image, std::span<const std::int64_t> both,
                   std::span<const std::int64_t> either);
  // The sums of each group's overlaps, with the group's number as their image.
  [[nodiscard]] std::vector<Overlap> SumByGroup() const;
  [[nodiscard]] std::optional<Interval> BootstrapMiou() const;

  std::vector<std::string> names_;
  std::vector<std::int64_t> counts_;
  std::vector<Overlap> overlaps_;
  std::map<std::int64_t, std::int64_t> pixel_counts_;  // By image, without ignored pixels.
  std::vector<std::int64_t> groups_;
  std::int64_t image_count_ = 0;
};

}  // namespace fcnseg
