#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/layout/file_tree.h"
#include "data/pair.h"

namespace fcnseg {

// A list of classes that came with the data, such as labelmap.txt or _classes.csv.
struct Legend {
  struct Entry {
    std::string name;
    std::optional<std::uint16_t> number;  // All entries have one, or none does. So with colours.
    std::optional<Rgb> colour;

    bool operator==(const Entry&) const = default;
  };
  std::filesystem::path file;
  std::vector<Entry> entries;
  // Its name, such as labels.txt, may mean something else: it is used only if it fits the masks.
  bool tentative = false;
};

[[nodiscard]] bool IsLegendName(const std::filesystem::path& file);

// Each row has a name, and perhaps a number, a colour or both, in any order. A file with
// at most a header gives no entries. Throws Error.
[[nodiscard]] Legend ReadLegend(const std::filesystem::path& file);

// Copies, as in each split's folder, must agree.
[[nodiscard]] std::optional<Legend> FindLegend(const FileTree& tree, Findings& findings);

}  // namespace fcnseg
