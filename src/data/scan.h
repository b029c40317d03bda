#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/parallel_for.h"
#include "data/example.h"
#include "fcnseg/observer.h"

namespace fcnseg {

// Models remember pictures by their fingerprints. To find copies, it is enough that they are equal
// for those and differ for others, which spares computing a JPEG file's pixels.
enum class Fingerprints : std::uint8_t { kAll, kOnlyOfCopies };

// Decodes every pair, keeping no pixels. A pair that is corrupt, or whose sizes differ, is left out
// and added to the errors.
[[nodiscard]] std::vector<Example> Scan(std::vector<Pair> pairs, ParallelFor& parallel,
                                        Findings& findings, Observer& observer,
                                        Fingerprints fingerprints = Fingerprints::kAll);

// Fills in each example's pixels. A mask that the table cannot read is added to the errors.
void ApplyLabels(std::span<Example> examples, const LabelTable& table, ParallelFor& parallel,
                 Findings& findings);

struct PixelCounts {
  std::vector<std::int64_t> classes;
  std::vector<int> images;  // That hold each class.
  std::int64_t ignored = 0;
};

[[nodiscard]] PixelCounts CountPixels(std::span<const Example> examples, int classes);

}  // namespace fcnseg
