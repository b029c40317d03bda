#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace fcnseg {

struct Line {
  int number = 0;
  std::string text;  // Trimmed.
};

// The lines of a list or table, less comments and those that hold only blanks and separators.
// Throws Error unless the file is UTF-8.
[[nodiscard]] std::vector<Line> ReadLines(const std::filesystem::path& file);

// A line's cells, cut at any of `separators` outside double quotes, without the empty ones.
[[nodiscard]] std::vector<std::string> Cells(std::string_view line, std::string_view separators);

}  // namespace fcnseg
