#include "data/text_lines.h"

#include <simdjson.h>

#include <algorithm>

#include "base/mapped_file.h"
#include "base/text.h"
#include "fcnseg/error.h"
#include "schema/label_table.h"

namespace fcnseg {

std::vector<Line> ReadLines(const std::filesystem::path& file) {
  const std::string text = ReadText(file);
  if (text.contains('\0') || !simdjson::validate_utf8(text)) {
    throw Error({file, "is not UTF-8 text", "Save it as UTF-8."});
  }
  std::vector<Line> lines;
  int number = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = Trim(std::string_view(text).substr(start, end - start));
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    ++number;
    // A spreadsheet may quote a comment, as it does any cell.
    const std::string_view unquoted = line.substr(line.starts_with('"') ? 1 : 0);
    const bool comment = unquoted.starts_with('#') && !MaskValue::Parse(unquoted.substr(0, 7));
    // Spreadsheets write empty rows as bare separators, may name theirs, and DOS ends with Ctrl-Z.
    const bool blank = line.find_first_not_of(" \t,;|\"\x1A") == std::string_view::npos;
    if (!comment && !blank && !line.starts_with("sep=") && !line.starts_with("```")) {
      lines.push_back({number, std::string(line)});
    }
  }
  return lines;
}

std::vector<std::string> Cells(std::string_view line, std::string_view separators) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && (quoted || Trim(cells.back()).empty())) {
      const bool doubled = quoted && line.substr(i).starts_with("\"\"");
      if (doubled) cells.back() += line[++i];
      if (!doubled) quoted = !quoted;
    } else if (!quoted && separators.contains(line[i])) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  for (std::string& cell : cells) cell = std::string(Trim(cell));
  std::erase(cells, "");
  return cells;
}

}  // namespace fcnseg
