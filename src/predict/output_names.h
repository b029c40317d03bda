#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace fcnseg {

// A distinct name, without an extension, for each image's results: its stem; or, where images share
// a stem, its whole file name; and where they share that too, "-2", "-3" and so on after it.
[[nodiscard]] std::vector<std::string> OutputNames(std::span<const std::filesystem::path> images);

}  // namespace fcnseg
