#include "data/annotations/yolo_tasks.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace fcnseg {
namespace {

using Row = std::vector<double>;

constexpr std::size_t kBoxLength = 4;  // The center's x and y, the width and the height.

// Whether the keypoints lie around the center of the box, inside it, and span much of it.
bool FillsBox(const Row& row, std::size_t dimensions) {
  double max_extent = 0;
  for (const std::size_t axis : {0U, 1U}) {
    double low = 0;
    double high = 0;
    for (std::size_t i = kBoxLength; i < row.size(); i += dimensions) {
      if (row[i] <= 0 && row[i + 1] <= 0) continue;  // A missing keypoint.
      const double offset = (row[i + axis] - row[axis]) / row[2 + axis];
      low = std::min(low, offset);
      high = std::max(high, offset);
    }
    if (low >= 0 || low <= -0.6 || high <= 0 || high >= 0.6) return false;
    max_extent = std::max(max_extent, high - low);
  }
  return max_extent >= 0.4;
}

bool AreKeypoints(std::span<const Row> rows, std::size_t dimensions) {
  const std::size_t length = rows[0].size();
  if (length <= kBoxLength || (length - kBoxLength) % dimensions != 0) return false;
  if (dimensions == 3) {
    bool has_visible_point = false;
    for (const Row& row : rows) {
      for (const double flag : row | std::views::drop(kBoxLength + 2) | std::views::stride(3)) {
        if (flag != 0 && flag != 1 && flag != 2) return false;
        has_visible_point = has_visible_point || flag == 2;
      }
    }
    if (has_visible_point) return true;
  }
  return 2 * std::ranges::count_if(rows,
                                   [&](const Row& row) { return FillsBox(row, dimensions); }) >
         std::ssize(rows);
}

bool IsNear(double a, double b) { return std::abs(a - b) < 2e-4; }

// A rectangle is a parallelogram in coordinates that are normalized by the image's size.
bool IsParallelogram(const Row& row) {
  return (row.size() == 8 || row.size() == 9) && IsNear(row[0] + row[4], row[2] + row[6]) &&
         IsNear(row[1] + row[5], row[3] + row[7]);
}

// Whether no side and no diagonal is parallel to an axis.
bool IsOblique(const Row& row) {
  return std::ranges::none_of(std::views::iota(2U, 8U),
                              [&](unsigned i) { return IsNear(row[i], row[i % 2]); });
}

}  // namespace

YoloTask InferYoloTask(std::span<const std::vector<double>> rows) {
  const auto has_other_length = [&](const Row& row) { return row.size() != rows[0].size(); };
  if (rows.empty() || std::ranges::any_of(rows, has_other_length)) return YoloTask::kSegment;
  if (AreKeypoints(rows, 3) || AreKeypoints(rows, 2)) return YoloTask::kPose;
  if (std::ranges::all_of(rows, IsParallelogram) && std::ranges::count_if(rows, IsOblique) > 1) {
    return YoloTask::kOrientedBoxes;
  }
  return YoloTask::kSegment;
}

}  // namespace fcnseg
