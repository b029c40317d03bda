#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Ultralytics' tasks share one syntax, so without a data.yaml only the numbers tell them apart.
namespace fcnseg {

enum class YoloTask : std::uint8_t { kSegment, kPose, kOrientedBoxes };

// Each row holds the numbers of a line after its class. Rows are polygons unless all of them have
// the geometry of another task.
[[nodiscard]] YoloTask InferYoloTask(std::span<const std::vector<double>> rows);

}  // namespace fcnseg
