#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace fcnseg {

// Annotations/<stem>.xml, beside the image's folder.
[[nodiscard]] std::filesystem::path VocXmlOf(const std::filesystem::path& image);

// The class of each object in that file, less the difficult ones, which masks may leave void. Has
// no value if the file is missing or is not valid XML.
[[nodiscard]] std::optional<std::vector<std::string>> VocObjects(
    const std::filesystem::path& image);

}  // namespace fcnseg
