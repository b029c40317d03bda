#pragma once

#include <filesystem>

#include "base/atomic_file.h"
#include "base/picture.h"
#include "data/dataset.h"

namespace fcnseg {

// As RGB, at a thumbnail's size.
[[nodiscard]] Image SmallPicture(Picture picture);
// Tints such a picture by labels of any size.
[[nodiscard]] Image SmallOverlay(Image picture, const LabelMap& labels, const LabelTable& table);

// Writes a contact sheet of up to 24 overlays, among which as many classes as can be are shown.
void WritePreview(const Dataset& dataset, const std::filesystem::path& file, IfExists if_exists,
                  ParallelFor& parallel);

}  // namespace fcnseg
