#pragma once

#include <cstdint>
#include <filesystem>

namespace fcnseg {

// Writes images/, masks/ and dataset.yaml: discs, boxes and triangles on noisy backgrounds.
// Throws Error unless `folder` is new or empty.
void WriteShapesDataset(const std::filesystem::path& folder, int pairs, std::uint64_t seed);

}  // namespace fcnseg
